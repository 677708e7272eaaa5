defaults:
  - resnet
  - _self_

architecture:
  image_size: 48
  widths: [8, 16, 32]
  blocks: 1
  pool: false
  keypoints: true
  hidden: 128
optimiser:
  lr: 1e-2
  weight_decay: 0.01
  warmup_steps: 20
  cosine: true
