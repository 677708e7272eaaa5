# @package _global_
# The edits of augment=semaug, with cut-outs of the real new things in place of painted ones.
defaults:
  - /augment/mix/kitchen@augment
  - override /editor: rosie/cutout
  - _self_
