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
      photos:
        _target_: semaug.sim.metaworld.photos.with_tables
        folder: ${output_dir}/photos
        places: ${rollouts.scenes}
        cache_dir: ${cache_dir}
    distractors:
      photos: ${..room.photos}
