# `semaug train` without data.path
defaults:
  - run
  - data: demonstrations
  - masks: dataset
  - editor: small
  - llm: null
  - model: rt1_small
  - env: stacking
  - augment: swap # after the others, which the arms of experiment=rosie change
  - trainer: default
  - logger: default
  - _self_
  - preset: null
  - experiment: null

# Here, because augment=swap and augment=instruction both read them.
demo:
  source: red cube
  target: green cube

threads: 1 # the models are so small that training and imagining do best on a core each

trainer:
  max_steps: 1000
  val_check_interval: 500

rollouts:
  tasks:
    seen: ${env.instruction}
    unseen: stack the green cube on the blue cube
