# One rank for each GPU of a node. torchrun or srun says how many nodes there are.
defaults:
  - default
  - _self_

devices: auto
