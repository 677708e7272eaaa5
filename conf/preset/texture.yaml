# @package _global_
# The cheap baseline: random textures on the table.
defaults:
  - override /augment: background
  - override /editor: texture
