# @package _global_
# One Meta-World task, demonstrated in its stock scene and tested under five shifts.
defaults:
  - override /data: metaworld
  - override /masks: ${if_equal:${augment},metaworld/true_masks,dataset,text}
  - override /model: keypoints
  - override /env: metaworld
  - override /augment: semaug

demo:
  source: null
  target: null
env:
  test_seed: 1 # raise it whenever a test result has changed a setting
live: true
trainer:
  max_steps: 3000
  val_check_interval: ${.max_steps}
checkpoint_every: 0
rollouts:
  episodes: 16 # two in each place
  videos: 0
  tasks:
    seen: null
    table: null
    room: null
    lighting: null
    distractors: null
    camera: null
    unseen: [table, room, lighting, distractors, camera]
  env: # the places follow the scenes, whichever ones the ceiling was trained in
    seen: {shift: none, places: null}
    table: {shift: table, places: null}
    room: {shift: room, places: null}
    lighting: {shift: lighting, places: null}
    distractors: {shift: distractors, places: null}
    camera: {shift: camera, places: null}
hydra:
  sweeper:
    params: # what -m runs
      env.task: button-press,drawer-open,window-open,coffee-push,hammer
      augment: "semaug,none,metaworld/transforms,metaworld/overlay,metaworld/textures,\
        metaworld/per_frame,metaworld/photo,metaworld/true_masks,metaworld/ceiling,\
        metaworld/no_viewpoint,metaworld/no_lighting"
      seed: 0,1,2
