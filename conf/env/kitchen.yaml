name: kitchen
instruction: null # each of the family's tasks in turn
family: original # or one of ROSIE's seven, or a list
control: steps # RT-1's, at 3 Hz; targets are absolute, at 30 Hz
wrist: false # adds a camera on the gripper
size: 96
max_steps: null # 20 seconds
test_seed: null # a number draws other test scenes, with tablecloths of their own
