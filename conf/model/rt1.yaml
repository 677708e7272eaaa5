_target_: semaug.models.rt1.RT1.for_episodes
pretrained: true # ImageNet; or false, or a file of the backbone's weights
stride: null # steps between the frames of the history; null is a third of a second
chunk: null # actions predicted at once; null is the stride
windows: 1 # in each training sample; they share their frames, which are encoded once
use_state: true
relative: null # learn absolute targets as offsets from the state; null is where that makes bins finer
wrap_angles: true
smoothing: 0.0 # in bins
recompute: null # trades time for memory; null is if the GPU would otherwise be too small
architecture:
  _target_: semaug.models.rt1.Architecture
  backbone: efficientnet_b3.ra2_in1k
  stages: null
  image_size: 300
  frames: 6
  tokens: 8
  width: 512
  layers: 8
  heads: 8
  head_width: 128
  hidden: 0
  dropout: 0.1
  drop_path: 0.2
  text_encoder: sentence-transformers/all-MiniLM-L6-v2
  grounded: false # for many tasks from random weights
optimiser:
  _target_: semaug.models.base.Optimiser
  lr: 1e-4
  weight_decay: 0.0
  warmup_steps: 0
  cosine: false
