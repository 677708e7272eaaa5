# @package _global_
# Random photos laid over real episodes, and random crops.
defaults:
  - /augment/none@augment
  - /data/jitter/overlay@data.jitter
  - _self_

data:
  jitter:
    crop: 0.015
    photos: ${oc.env:OVERLAY_PHOTOS,null} # so that a sweep's other arms needn't know the setting
