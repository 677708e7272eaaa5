# @package _global_
# Move near a new object. Not run at scale.
defaults:
  - /experiment/rt1/family
  - override /augment: fixture

imagine_from: [move * near white bowl, move * near paper bowl]
augment:
  source: [white bowl, paper bowl]
  target: [lunch box, woven basket, ceramic pot, glass mason jar, orange paper plate]
