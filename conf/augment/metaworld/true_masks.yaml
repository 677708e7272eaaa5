# @package _global_
# augment=semaug, for which experiment=metaworld takes the simulator's exact masks.
defaults:
  - /augment/mix/recommended@augment
