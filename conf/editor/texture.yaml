_target_: semaug.editors.texture.TextureEditor
photos: null # a folder; null draws random patterns
