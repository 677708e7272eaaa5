# @package _global_
# ROSIE's own method, in which every frame is painted on its own, and random crops.
defaults:
  - /augment/mix/recommended@augment
  - _self_

per_frame: true
augment:
  variants: 2 # of each episode
  recipes:
    lighting: null
    viewpoint: null
data:
  jitter:
    crop: 0.015
