defaults:
  - text
  - _self_

detector: CIDAS/clipseg-rd64-refined
threshold: 0.2 # its scores are a pixel's probability, and run higher than OWL-ViT's
