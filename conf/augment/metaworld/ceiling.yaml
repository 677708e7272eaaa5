# @package _global_
# Real demonstrations in the target scenes: 30 under each shift, beside the 30 stock ones.
defaults:
  - /augment/none@augment
  - _self_

env:
  shift: [none, table, room, lighting, distractors, camera]
  places: ${rollouts.scenes}
data:
  demonstrations: 198
