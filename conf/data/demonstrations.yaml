defaults:
  - episodes
  - _self_

demonstrations: 500
batch_size: 16
held_out: 0.05
pool:
  start: 64
  per_batch: 2
jitter:
  crop: 0.0 # the targets are places in this camera's picture, which a shift would blur
