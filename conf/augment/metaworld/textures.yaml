# @package _global_
# Random textures behind the masks of the table and the room, and random crops.
defaults:
  - /augment/mix/recommended@augment
  - override /editor: texture
  - _self_

augment:
  recipes:
    room: {chance: 0.7}
    background: {chance: 0.7}
    distractors: null
    lighting: null
    viewpoint: null
data:
  jitter:
    crop: 0.015
