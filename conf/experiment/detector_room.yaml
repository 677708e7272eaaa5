# @package _global_
# DAAG's Fig. 7 in Room, where the new task is two swaps away. Compare augment=none.
defaults:
  - detector_stacking
  - override /env: room

env:
  instruction:
    - put the yellow lemon on the red chair
    - put the purple plum on the blue chair
augment:
  target_task: put the red apple on the gray chair
  swaps: 2
model:
  early: 0.9 # up to the fruit held before the chair
rollouts:
  tasks:
    unseen: put the red apple on the gray chair
    seen: put the yellow lemon on the red chair
    seen_too: put the purple plum on the blue chair
    other_1: put the red apple on the blue chair
    other_2: put the yellow lemon on the gray chair
    other_3: put the purple plum on the red chair
