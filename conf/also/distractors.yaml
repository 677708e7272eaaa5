defaults:
  - /augment@distractors: distractors
