_target_: semaug.data.stills.module.StillsDataModule
batch_size: 16
workers: 0
