# For experiment=metaworld.
defaults:
  - episodes
  - _self_

demonstrations: 33 # 30 are trained on
jitter: # the arms add their own
  crop: 0.0
  colour: 0.0
codec:
  max_side: ${model.image_size} # so that a small policy doesn't pay to encode larger frames
