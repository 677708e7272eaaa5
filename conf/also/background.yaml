defaults:
  - /augment@background: background
