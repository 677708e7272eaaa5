# `semaug eval checkpoint=RUN/last.ckpt`
defaults:
  - folders
  - data: source # what isn't set is as in training, the path too
  - _self_

checkpoint: ??? # or a list of them, to compare
device: null # the GPU if there is one
cache_dir: null # taken, as by every command; scoring caches nothing

rollouts:
  _target_: semaug.evaluation.rollouts.Rollouts
  tasks: {} # empty takes the checkpoint's
  env: {} # by a task's label, the simulator's settings that differ from training's
  episodes: 100
  scenes: test
  videos: 3
