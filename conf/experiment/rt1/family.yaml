# @package _global_
# What ROSIE's task families share: its masks, and fine-tuning against the whole of RT-1's dataset.
defaults:
  - /experiment/finetune
  - override /masks: rosie

data:
  fps: 3
  held_out: 0.01
trainer:
  val_check_interval: 5000
