# Four unguided steps on smaller crops, for object swaps on large datasets.
defaults:
  - sd15
  - _self_

lcm_lora: latent-consistency/lcm-lora-sdv1-5
size: 256
scene_size: 512 # a scene is painted only once
steps: 4
guidance: 1.0
batch_size: 30
