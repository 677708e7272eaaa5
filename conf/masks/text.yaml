_target_: semaug.masks.text.TextMasks
detector: google/owlvit-base-patch32
sam: facebook/sam-vit-base
size: 672
key_frames: 5
threshold: 0.02
device: null
