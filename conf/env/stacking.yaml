name: stacking
instruction: stack the red cube on the blue cube
size: 96
max_steps: 16
