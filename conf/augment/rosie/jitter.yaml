# @package _global_
# Colour jitter and crops, of real episodes alone.
defaults:
  - /augment/none@augment
  - _self_

data:
  jitter:
    crop: 0.05
    colour: 0.3
