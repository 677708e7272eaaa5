# @package _global_
# The edits of augment=semaug by ROSIE's own method: every frame is painted on its own.
defaults:
  - /augment/mix/kitchen@augment
  - _self_

per_frame: true
