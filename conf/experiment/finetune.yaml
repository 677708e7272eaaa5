# @package _global_
# ROSIE's fine-tuning of a pretrained RT-1.
init_from: ${required:}
model:
  optimiser:
    lr: 1e-6
    warmup_steps: 0
    cosine: false
trainer:
  max_steps: 85000
