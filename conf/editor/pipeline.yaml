_target_: semaug.editors.pipeline.PipelineEditor
model: ??? # an inpainting pipeline of diffusers: its id or its folder
size: 512
steps: 20
guidance: 7.0
device: null
