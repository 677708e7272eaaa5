# @package _global_
# What masks from text cost, against the simulator's own.
defaults:
  - kitchen/cloth

data:
  demonstrations: 700 # 50 of each task, since text takes a CPU up to a minute an episode
  pool:
    start: 100 # each cloth in each demonstration that is trained on
hydra:
  sweeper:
    params: # what -m runs
      masks: dataset,text
      seed: 0,1,2
