_target_: semaug.data.stills.StillsDataModule
batch_size: 32
workers: 0
