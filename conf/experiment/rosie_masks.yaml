# @package _global_
# What masks from text cost, against the simulator's own.
defaults:
  - kitchen/cloth

data:
  pool:
    start: 190 # each cloth in each demonstration that is trained on
hydra:
  sweeper:
    params: # what -m runs
      masks: dataset,text
      seed: 0,1,2
