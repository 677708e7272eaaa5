defaults:
  - episodes
  - _self_

demonstrations: 400
batch_size: 16 # with 8, some seeds never learn to find the second cube
held_out: 0.05
pool:
  start: 32
  per_batch: 0.6
jitter:
  crop: 0.0 # the targets are places in this camera's picture, which a shift would blur
