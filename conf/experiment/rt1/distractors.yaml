# @package _global_
# Pick among distractors. Not run at scale.
defaults:
  - /experiment/rt1/family
  - override /augment: distractors

imagine_from: pick coke can
augment:
  prompts: coke can
  count: 2
  look_alikes: true
masks:
  thresholds:
    surface: [0.3, 0.03]
