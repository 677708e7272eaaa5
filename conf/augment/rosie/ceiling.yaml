# @package _global_
# Real demonstrations of the new tasks. Tasks take turns, and 14 of these 30 are the original ones.
defaults:
  - /augment/none@augment
  - _self_

env:
  family: [original, move_near, new_object, new_container, sink, backgrounds, cluttered_drawer,
    distractors]
data:
  demonstrations: 3000
