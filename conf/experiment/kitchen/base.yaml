# @package _global_
# What the kitchen's experiments share: one pretraining, from which each arm and seed goes on.
defaults:
  - override /data: kitchen
  - override /env: kitchen

env:
  test_seed: 1 # raise it whenever a test result has changed a setting
demo:
  source: null
  target: null
model:
  smoothing: 6.0
  architecture:
    image_size: 64
    frames: 3
    grounded: true
  optimiser:
    lr: 2e-3
    warmup_steps: 100
trainer:
  max_steps: 4000
  val_check_interval: 2000
pretraining: # the same, whatever an arm changes
  seed: 0
  env:
    family: original
  data:
    demonstrations: 1400
    jitter: {crop: 0.0, colour: 0.0}
  model:
    optimiser:
      lr: 3e-3
  trainer:
    max_steps: 5000
rollouts:
  episodes: 50
  videos: 1
