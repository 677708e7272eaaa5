# @package _global_
# Trains editor=small. The folder is fixed, so that the same command goes on after a stop.
defaults:
  - override /data: stills
  - override /model: editor

output_dir: outputs/editor
threads: null
checkpoint_every: 500
trainer:
  max_steps: 7000
  precision: bf16-mixed # on a CPU without bf16 instructions, 32-true is faster
