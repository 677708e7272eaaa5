_target_: semaug.models.success_detector.SuccessDetector.for_episodes
clip: openai/clip-vit-base-patch32
optimiser:
  _target_: semaug.models.base.Optimiser
  lr: 1e-6
  weight_decay: 0.0
  warmup_steps: 0
  cosine: false
