# @package _global_
# Pick a new object. Not run at scale.
defaults:
  - /experiment/rt1/family
  - override /augment: swap

imagine_from: pick green * chip bag
augment:
  source: [green rice chip bag, green jalapeno chip bag]
  target: [blue microfiber cloth, black microfiber cloth]
  reshape: true
