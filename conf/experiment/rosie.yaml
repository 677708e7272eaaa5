# @package _global_
# ROSIE's Table 1 in the kitchen: one pretraining, then a fine-tuning for each arm and seed.
defaults:
  - override /data: kitchen
  - override /env: kitchen
  - override /augment: semaug

demo:
  source: null
  target: null
model:
  smoothing: 6.0
  architecture:
    image_size: 64
    frames: 3
    grounded: true
  optimiser:
    lr: 2e-3
    warmup_steps: 100
trainer:
  max_steps: 4000
  val_check_interval: 2000
pretraining: # the same, whatever an arm changes
  seed: 0
  env:
    family: original
  data:
    demonstrations: 1400
    jitter: {crop: 0.0, colour: 0.0}
  model:
    optimiser:
      lr: 3e-3
  trainer:
    max_steps: 5000
rollouts:
  episodes: 50
  videos: 1
  tasks: # null is each of the family's tasks in turn
    seen: null
    move_near: null
    new_object: null
    new_container: null
    sink: null
    backgrounds: null
    cluttered_drawer: null
    distractors: null
    unseen: [move_near, new_object, new_container, sink, backgrounds, cluttered_drawer, distractors]
  env:
    seen: {family: original}
    move_near: {family: move_near}
    new_object: {family: new_object}
    new_container: {family: new_container}
    sink: {family: sink}
    backgrounds: {family: backgrounds}
    cluttered_drawer: {family: cluttered_drawer}
    distractors: {family: distractors}
hydra:
  sweeper:
    params: # what -m runs
      augment: semaug,none,rosie/instruction,rosie/jitter,rosie/textures,rosie/per_frame,rosie/ceiling
      seed: 0,1,2
