defaults:
  - /augment@viewpoint: viewpoint
