# For experiment=rosie.
defaults:
  - demonstrations
  - _self_

demonstrations: 1400 # 100 of each original task
pool:
  start: 1520 # as many as the ceiling trains on of the new tasks
  per_batch: 0
jitter:
  colour: 0.0 # augment=rosie/jitter is an arm of its own
