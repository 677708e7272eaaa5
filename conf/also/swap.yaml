defaults:
  - /augment@swap: swap
