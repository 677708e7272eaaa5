# @package _global_
# One family alone: picking up a cloth, imagined from picking up the bag.
defaults:
  - /experiment/kitchen/base

demo:
  source: green chip bag
  target: [blue cloth, black cloth]
imagine_from: pick up the green chip bag
augment:
  reshape: true
trainer:
  max_steps: 1500
  val_check_interval: 1500
rollouts:
  tasks:
    seen: null
    unseen: null
  env:
    unseen: {family: new_object}
