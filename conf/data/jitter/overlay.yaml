# `+data/jitter=overlay data.jitter.photos=DIR`: a random photo laid over the frames.
_target_: semaug.data.overlay.Overlay
colour: 0.0
photos: null
share: 0.5 # of the samples
opacity: 0.5
