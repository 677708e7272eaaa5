# @package _global_
# augment=semaug, with one photo of each target scene in place of the prompts.
defaults:
  - /augment/mix/recommended@augment
  - _self_

augment:
  recipes:
    room:
      prompts: null
      photos:
        _target_: semaug.sim.metaworld.photos.photograph
        folder: ${output_dir}/photos
        places: ${rollouts.scenes}
    background:
      prompts: null
      photos: ${..room.photos}
    distractors:
      photos: ${..room.photos}
