defaults:
  - /augment@room: room
