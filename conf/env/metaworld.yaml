name: metaworld
task: drawer-open # docs/metaworld.md lists the others
instruction: null # the task's own
shift: none # table, room, lighting, distractors or camera, or a list to take in turn
places: null # whose tables, rooms and distractors: validation or test; null follows the scene
test_seed: null # a number draws other test scenes
size: 128
max_steps: 20
