# DAAG's RGB Stacking: one action picks, and the next puts down.
defaults:
  - stacking
  - _self_

name: pick_and_place
max_steps: 2
