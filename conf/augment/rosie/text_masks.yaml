# @package _global_
# The edits of augment=semaug, with the masks that a user gets in place of the simulator's.
defaults:
  - /augment/mix/kitchen@augment
  - override /masks: text
  - _self_
