# `semaug review`
defaults:
  - folders
  - data: source
  - _self_

cache_dir: ~/.cache/semaug
recipe: null # only the variants that use this one, such as swap
page: 1 # of 250 variants

data: # a path keeps only the variants of that dataset
  vetoes: null # those in force, to show as ticked and to save again
