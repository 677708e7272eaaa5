_target_: semaug.editors.small.SmallEditor
weights: null # the shipped ones
steps: 2
shared_noise: true
anchors: 1
batch_size: 64
device: null
