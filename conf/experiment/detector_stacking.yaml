# @package _global_
# DAAG's Fig. 7: a detector for a task of which there is no real example. Compare augment=none.
defaults:
  - override /model: success_detector

demo:
  source: null
  target: null
env:
  instruction:
    - stack the green cube on the blue cube
    - stack the blue cube on the red cube
augment:
  # Not the reverse of a demonstrated task: training uses those as negatives.
  target_task: stack the green cube on the red cube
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
    unseen: stack the green cube on the red cube
    seen: stack the green cube on the blue cube
    seen_too: stack the blue cube on the red cube
    # Neither shown nor imagined. Their ends are the hardest negatives of the others.
    other_1: stack the red cube on the green cube
    other_2: stack the red cube on the blue cube
    other_3: stack the blue cube on the green cube
hydra:
  sweeper:
    params: # what -m runs
      seed: 0,1,2
      augment: swap,none
