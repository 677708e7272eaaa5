name: room
instruction: put the red apple on the gray chair
size: 96
max_steps: 30
look: 0 # each other number has its own walls, floor and clutter
