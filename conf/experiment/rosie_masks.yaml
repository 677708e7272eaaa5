# @package _global_
# What masks from text cost, against the simulator's own.
defaults:
  - kitchen/cloth

data:
  demonstrations: 700 # 50 of each task
  pool:
    start: 30 # few, since a search takes a CPU about a minute
hydra:
  sweeper:
    params: # what -m runs
      masks: dataset,text
      seed: 0,1,2
