# `semaug review`
defaults:
  - folders
  - _self_

cache_dir: ~/.cache/semaug
recipe: null # only the variants that use this one, such as swap
page: 1 # of 250 variants

data:
  path: null # only the variants of this dataset
  vetoes: null # those in force, to show as ticked and to save again
