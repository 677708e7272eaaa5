defaults:
  - /augment@lighting: lighting
