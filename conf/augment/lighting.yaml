_target_: semaug.imagine.lighting.Lighting
strength: 1.0 # from 0.1 to 2
variants: 4
seed: 0
