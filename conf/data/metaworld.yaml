# For experiment=metaworld.
defaults:
  - episodes
  - _self_

demonstrations: 44 # 40 are trained on
jitter: # the arms add their own
  crop: 0.0
  colour: 0.0
