# @package _global_
# DAAG's own method: small frames are enlarged first, and a chunk's frames all attend to each other.
defaults:
  - override /editor: sd15

editor:
  upscaler: stabilityai/stable-diffusion-x4-upscaler
  whole_chunk: true
  batch_size: 8
