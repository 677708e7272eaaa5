# @package _global_
# Place into a cluttered drawer. Not run at scale.
defaults:
  - /experiment/rt1/family
  - override /augment: distractors

imagine_from: place * chip bag into top drawer
augment:
  region: open drawer
  prompts: [box of crackers, chip bag, soda can, water bottle, apple, sponge]
  look_alikes: true
masks:
  thresholds:
    fixture: [0.3, 0.05]
