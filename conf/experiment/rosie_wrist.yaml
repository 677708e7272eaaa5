# @package _global_
# As today's arms record: a wrist camera too, and absolute targets at 30 Hz.
defaults:
  - kitchen/cloth

env:
  control: targets
  wrist: true
  instruction: [pick up the red can, pick up the blue can, pick up the green chip bag]
  max_steps: 300
data:
  demonstrations: 240
  pool:
    start: 152 # each cloth in each demonstration that is trained on
pretraining:
  data:
    demonstrations: 240
  trainer:
    max_steps: 3000
rollouts:
  env:
    seen:
      instruction: ${env.instruction}
hydra:
  sweeper:
    params: # what -m runs
      augment: swap,none
