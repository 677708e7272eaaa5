# `semaug cache [list|verify|prune]`
defaults:
  - folders
  - _self_

cache_dir: ~/.cache/semaug
action: list # verify reads every byte; prune removes what is damaged or half written
recipe: null # prune also removes the variants that use this one, such as swap
older_than: null # and what was made this many days ago; with recipe, only what fits both
