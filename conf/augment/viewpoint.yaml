_target_: semaug.imagine.viewpoint.Viewpoint
degrees: 5.0 # the largest turn
move: 0.05 # the largest move, as a share of the distance to the table
field_of_view: 60.0 # the cameras' own, in degrees along the picture's longer side
pitch: 45.0 # how many degrees they look down on the table
variants: 4
cameras: null # the only ones to move; null is all that are fixed
seed: 0
