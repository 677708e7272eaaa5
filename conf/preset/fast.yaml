# @package _global_
# A large dataset on one GPU: quick edits, and training in half precision on frames encoded once.
defaults:
  - override /editor: sd15_fast

model:
  windows: 8
data:
  batch_size: 8
trainer:
  precision: bf16-mixed
