defaults:
  - rt1
  - _self_

pretrained: false
smoothing: 4.0
architecture:
  backbone: test_efficientnet
  stages: 3
  image_size: 48
  width: 64
  layers: 2
  heads: 4
  head_width: 16
  hidden: 128
  dropout: 0.0
  drop_path: 0.0
optimiser:
  lr: 3e-3
  weight_decay: 0.01
  warmup_steps: 30
  cosine: true
