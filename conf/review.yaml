# `semaug review`
defaults:
  - folders
  - _self_

cache_dir: ~/.cache/semaug
recipe: null # only the variants of this one, such as swap
page: 1 # of 500 variants

data:
  path: null # only the variants of this dataset
  vetoes: null # those in force, to show as ticked and to save again
