# @package _global_
# LeRobot's image transforms and random crops, of real episodes alone.
defaults:
  - /augment/none@augment
  - /data/jitter/lerobot@data.jitter
  - _self_

data:
  jitter:
    crop: 0.015
