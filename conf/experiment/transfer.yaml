# @package _global_
# DAAG's Figs. 9 and 13, for `semaug lifelong -m`: three stackings in turn, from given episodes.
explore:
  episodes: 0
given:
  successes: 10
  others: 100
hydra:
  sweeper:
    params: # what -m runs
      seed: 0,1,2
      method: daag,subgoals,conditioned
      given.successes: 0,10,25,100
