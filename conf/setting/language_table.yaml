# @package _global_
tasks:
  - push the red block near the blue block
detector:
  examples:
    - push the green block near the blue block
    - push the yellow block near the blue block
    - touch the green block
