# What `train` and `demo` share.
defaults:
  - folders
  - also: [] # more recipes in the same variant: also=[background,distractors]
  - _self_

cache_dir: ~/.cache/semaug
seed: 0
imagine_from: null # only these instructions are edited, with * for any words; all are trained on
per_frame: false # see preset=per_frame
init_from: null # a checkpoint whose model to go on from, with a new optimiser
pretraining: null # what differs in a first training on real episodes, which a sweep's jobs share
checkpoint_every: 500 # steps
export: null # for `semaug augment`: a new folder, for a LeRobot v3.0 dataset
live: null # a new folder for a live dataset, or true for one in output_dir that a sweep shares
bank: 24 # with live, how many surfaces, rooms or things each recipe paints for the whole dataset
port: null # for `semaug studio`; null is 8765, or any free one if that is taken

rollouts: # where there is a simulator
  _target_: semaug.evaluation.rollouts.Rollouts
  tasks: {}
  env: {} # by a task's label, the simulator's settings that differ from training's
  episodes: 100
  scenes: test
  videos: 3

preview: # for `semaug preview`, which takes all of training's settings
  _target_: semaug.reports.preview.Preview
  episodes: 3 # how many, or a list of their numbers
  variants: 2 # of each, at most
  editors: null # to set side by side, each with any settings of its own: [small, sd15 steps=8]
  prompts: null # to set side by side: a list, or how many of the recipe's own prompts or photos
