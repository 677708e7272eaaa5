_target_: semaug.masks.text.TextMasks
detector: google/owlvit-base-patch32
sam: facebook/sam2.1-hiera-tiny
size: 512
key_frames: 8
rate: 10.0 # frames a second that SAM 2 looks at; null is all
threshold: 0.02
device: null
