# @package _global_
# Place into a sink. Not run at scale.
defaults:
  - /experiment/rt1/family
  - override /augment: fixture

imagine_from: place * can into top drawer
augment:
  source: top drawer
  target: sink
  protect: [robot arm, robot gripper, can]
masks:
  thresholds:
    fixture: [0.04, 0.03]
