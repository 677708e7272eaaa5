# @package _global_
# DAAG's Figs. 9 and 13, for `semaug lifelong -m`: three stackings in turn, from given episodes.
method: daag
explore:
  episodes: 0
given:
  successes: 10
  others: 100
# For each policy. On validation scenes daag needs no more, while the baselines gain from them.
steps: {daag: 400, subgoals: 1000, plain: 1000, conditioned: 1600}
trainer:
  max_steps: ${steps.${method}}
hydra:
  sweeper:
    params: # what -m runs
      seed: 0,1,2
      method: daag,subgoals,conditioned
      given.successes: 0,10,25,100
