# @package _global_
# ROSIE's pretraining, on RT-1's dataset as data.path. Not run at scale.
defaults:
  - override /augment: none

data:
  fps: 3
  held_out: 0.01
trainer:
  max_steps: 315000
  val_check_interval: 5000
