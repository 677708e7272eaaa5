_target_: semaug.imagine.instruction.InstructionOnly
source: ${oc.select:demo.source,null}
target: ${oc.select:demo.target,null}
target_task: null
swaps: 1
seed: 0
