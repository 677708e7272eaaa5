_target_: semaug.editors.sd15.StableDiffusionEditor
model: stable-diffusion-v1-5/stable-diffusion-inpainting
controlnets:
  canny: {model: lllyasviel/control_v11p_sd15_canny, weight: 0.5}
  depth: {model: lllyasviel/control_v11f1p_sd15_depth, weight: 0.8}
  normal: {model: lllyasviel/sd-controlnet-normal, weight: 0.8}
depth_model: Intel/dpt-hybrid-midas
upscaler: null # such as stabilityai/stable-diffusion-x4-upscaler
lcm_lora: null # see sd15_fast
size: 512
scene_size: null # null is size
steps: 20
guidance: 7.0
negative_prompt: ""
shared_noise: true
anchors: 2
whole_chunk: false
batch_size: 8
device: null
