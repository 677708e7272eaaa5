_target_: semaug.editors.hue.HueEditor
