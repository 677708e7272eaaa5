name: stacking
instruction: stack the red cube on the blue cube
size: 96
max_steps: 16
furnished: false # adds a bowl, a drawer, a wall, a floor and a wrist camera
clutter: 0 # how many things lie about
