# @package _global_
defaults:
  - pick_and_place
  - _self_

# The paper's actions: a place to pick at, then one to put down at.
env:
  name: pick_and_place
  max_steps: 2
