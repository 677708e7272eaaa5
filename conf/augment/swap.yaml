_target_: semaug.imagine.swap.Swap
source: ${oc.select:demo.source,null} # the object, as the instructions name it
target: ${oc.select:demo.target,null} # what it becomes: one phrase or a list
variants: 1
protect: [robot arm, robot gripper]
seed: 0
