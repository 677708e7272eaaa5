# @package _global_
# Random textures on the counter.
defaults:
  - /augment/background@augment
  - override /editor: texture
  - _self_

augment:
  region: counter
