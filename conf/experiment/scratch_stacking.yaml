# @package _global_
# DAAG's Fig. 8, for `semaug lifelong -m`: one task, with no earlier experience.
tasks:
  - stack the red cube on the blue cube
explore:
  episodes: 192
  first_round: 6
trainer:
  max_steps: 1000
hydra:
  sweeper:
    params: # what -m runs
      seed: 0,1,2
      method: daag,subgoals,plain
