# @package _global_
tasks:
  - stack the red cube on the green cube
  - stack the green cube on the blue cube
  - stack the blue cube on the red cube
detector:
  examples:
    - stack the green cube on the blue cube
    - stack the blue cube on the red cube
    - pick up the green cube
model:
  architecture:
    widths: [8, 16] # a third stage's grid is too coarse to pick by
