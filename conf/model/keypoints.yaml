_target_: semaug.models.keypoints.KeypointPolicy.for_episodes
image_size: 64
widths: [16, 32, 32] # each convolution's channels
hidden: 128
optimiser:
  _target_: semaug.models.base.Optimiser
  lr: 5e-3
  weight_decay: 0.01
  warmup_steps: 50
  cosine: true
