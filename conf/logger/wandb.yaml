# Weights & Biases as well. It needs `pip install wandb` and `wandb login`.
defaults:
  - default
  - _self_

wandb:
  _target_: lightning.pytorch.loggers.WandbLogger
  project: semaug
  offline: false
