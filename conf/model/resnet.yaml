_target_: semaug.models.resnet.ResNetPolicy.for_episodes
architecture:
  _target_: semaug.models.resnet.Architecture
  image_size: 224
  widths: [64, 128, 256, 512]
  blocks: 2
  pool: true
  keypoints: false # where each channel is strongest, in place of its mean
  hidden: 512
optimiser:
  _target_: semaug.models.base.Optimiser
  lr: 1e-4
  weight_decay: 0.0
  warmup_steps: 0
  cosine: false
