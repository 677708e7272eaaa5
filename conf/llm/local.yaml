_target_: semaug.language.local.LocalLLM
model: ??? # a chat model's Hugging Face id, or its folder
device: null
