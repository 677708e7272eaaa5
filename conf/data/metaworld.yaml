# For experiment=metaworld.
defaults:
  - episodes
  - _self_

demonstrations: 33 # 30 are trained on
jitter: # the arms add their own
  crop: 0.0
  colour: 0.0
codec:
  max_side: ${oc.select:model.image_size,null} # encoding larger frames would slow a small policy
