_target_: semaug.sim.kitchen.cutouts.CutoutEditor
