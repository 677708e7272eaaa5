# @package _global_
# ROSIE's section 2.2: a detector among clutter that it saw only imagined. Compare augment=none.
defaults:
  - override /model: success_detector
  - override /augment: distractors

env:
  instruction:
    - stack the green cube on the blue cube
    - stack the blue cube on the red cube
augment:
  count: 6
data:
  demonstrations: 200
  held_out: 0.1
  pool:
    start: 180
  jitter:
    crop: 0.05
model:
  clip: resnet18+minilm
  early: 0.75 # up to the cube held above the other
  optimiser:
    lr: 5e-4
    warmup_steps: 20
    cosine: true
trainer:
  max_steps: 150
  val_check_interval: 50
rollouts:
  episodes: 50
  tasks:
    seen: stack the green cube on the blue cube
    seen_too: stack the blue cube on the red cube
    unseen: ${.seen}
    unseen_too: ${.seen_too}
  env:
    unseen: {clutter: 8}
    unseen_too: ${.unseen}
hydra:
  sweeper:
    params: # what -m runs
      seed: 0,1,2
      augment: distractors,none
