# @package _global_
# SigLIP's heads learn one Meta-World task in its stock scene, and are tested under five shifts.
defaults:
  - metaworld
  - override /model: success_detector

env:
  test_seed: null # the scenes of its figures in docs/experiments.md
rollouts:
  episodes: 8
data:
  batch_size: 8
model:
  clip: google/siglip-base-patch16-224
  image_size: 96 # with its own 224, a frame costs five times as much
  trained_layers: 0
  early: 0.75
  optimiser:
    lr: 5e-4
    warmup_steps: 5
    cosine: true
trainer:
  max_steps: 60
hydra:
  sweeper:
    params: # what -m runs
      env.task: drawer-open
      augment: semaug,none
      seed: 0,1,2
