# `semaug train data.path=DIR`
defaults:
  - run
  - data: episodes
  - masks: text
  - editor: sd15
  - llm: null
  - model: rt1
  - env: null
  - augment: background
  - trainer: default
  - logger: default
  - _self_
  - preset: null
  - experiment: null
