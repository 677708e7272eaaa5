_target_: semaug.data.stills.StillsDataModule
batch_size: 16
workers: 0
