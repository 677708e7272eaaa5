# @package _global_
# DAAG's Fig. 8 in Room, for `semaug lifelong -m`.
defaults:
  - scratch_stacking
  - override /env: room

tasks:
  - put the red apple on the gray chair
explore:
  episodes: 384
  first_round: 12
trainer:
  max_steps: 1200
