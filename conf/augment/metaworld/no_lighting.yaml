# @package _global_
# augment=semaug without one of its recipes.
defaults:
  - /augment/mix/recommended@augment
  - _self_

augment:
  recipes:
    lighting: null
