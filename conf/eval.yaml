# `semaug eval checkpoint=RUN/last.ckpt`
defaults:
  - folders
  - _self_

checkpoint: ???
device: null # the GPU if there is one
cache_dir: null # taken, as by every command; scoring caches nothing

data:
  path: null # null is the dataset that the model was trained on

rollouts:
  _target_: semaug.evaluation.rollouts.Rollouts
  tasks: {} # empty takes the checkpoint's
  episodes: 100
  scenes: test
  videos: 3
