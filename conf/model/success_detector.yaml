_target_: semaug.models.success.module.SuccessDetector.for_episodes
clip: openai/clip-vit-base-patch32 # or google/siglip-base-patch16-224, a folder, or resnet18+minilm
image_size: null # the side at which it sees frames; null is the model's own
trained_layers: null # of the image encoder, beside the heads; null trains the whole model
early: 0.4 # this much of an episode is surely before its goal
late: 0.05 # and this much at it
strictness: 0.5 # the threshold's place among those that are equally good on validation
optimiser:
  _target_: semaug.models.base.Optimiser
  lr: 1e-6
  weight_decay: 0.0
  warmup_steps: 0
  cosine: false
