# @package _global_
tasks:
  - put the yellow lemon on the red chair
  - put the purple plum on the blue chair
  - put the red apple on the gray chair
detector:
  imagined: 600
  examples:
    - put the yellow lemon on the red chair
    - put the purple plum on the blue chair
    - pick up the yellow lemon
model:
  optimiser:
    lr: 5e-3
trainer:
  max_steps: 1200 # a gray chair before a gray wall takes long to learn
