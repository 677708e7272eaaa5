# @package _global_
# DAAG's Fig. 7 in Language Table. Compare augment=none.
defaults:
  - detector_stacking
  - override /env: language_table

env:
  instruction:
    - push the green block near the blue block
    - push the yellow block near the blue block
augment:
  target_task: push the red block near the blue block
rollouts:
  tasks:
    unseen: push the red block near the blue block
    seen: push the green block near the blue block
    seen_too: push the yellow block near the blue block
    other_1: push the red block near the green block
    other_2: push the green block near the yellow block
    other_3: push the yellow block near the red block
