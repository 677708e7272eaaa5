# `+data/jitter=lerobot`: LeRobot's image transforms, after the random crop of data.jitter.crop.
_target_: semaug.data.image_transforms.ImageTransforms
colour: 0.0
strength: 1.0 # scales every range
drawn: 3 # of the six transforms, for each sample
