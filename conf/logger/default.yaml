csv:
  _target_: lightning.pytorch.loggers.CSVLogger
  name: logs
  flush_logs_every_n_steps: 1 # so that a kill loses no row
tensorboard:
  _target_: lightning.pytorch.loggers.TensorBoardLogger
  name: logs
  version: tensorboard # one set of curves, however often the job is started
