# @package _global_
# Place into a new container. Not run at scale.
defaults:
  - /experiment/rt1/family
  - override /augment: fixture

imagine_from: [place * into white bowl, place * into paper bowl]
augment:
  source: [white bowl, paper bowl]
  target: [orange plastic plate, blue plastic plate]
