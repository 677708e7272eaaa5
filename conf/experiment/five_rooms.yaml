# @package _global_
# DAAG's Fig. 11: a policy from one room, tried in five that look different. Compare augment=none.
defaults:
  - override /model: resnet_small
  - override /env: room
  - override /augment: background
  - override /also: [background]

env:
  instruction: go to the yellow chair
augment:
  region: floor
  prompts: [red floor, orange floor, yellow floor, green floor, teal floor, blue floor,
    purple floor, pink floor, brown floor, black floor, grey floor, white floor]
also:
  background:
    region: wall
    prompts: [red wall, orange wall, yellow wall, green wall, teal wall, blue wall,
      purple wall, pink wall, brown wall, black wall, grey wall, white wall]
data:
  demonstrations: 300
  pool: # five of each training episode
    start: 1425
    per_batch: 0
trainer:
  max_steps: 1500
rollouts:
  episodes: 50
  tasks:
    seen: ${env.instruction}
    unseen: ${env.instruction}
    unseen_2: ${env.instruction}
    unseen_3: ${env.instruction}
    unseen_4: ${env.instruction}
    unseen_5: ${env.instruction}
  env: # tune on looks from 6 on
    unseen: {look: 1}
    unseen_2: {look: 2}
    unseen_3: {look: 3}
    unseen_4: {look: 4}
    unseen_5: {look: 5}
hydra:
  sweeper:
    params: # what -m runs
      seed: 0,1,2
      augment: background,none
