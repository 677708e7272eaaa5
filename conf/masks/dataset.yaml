_target_: semaug.masks.given.DatasetMasks
