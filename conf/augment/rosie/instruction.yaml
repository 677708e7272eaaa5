# @package augment
# The instructions of augment=semaug, over frames that haven't changed.
defaults:
  - /augment/instruction@recipes.move_near
  - /augment/instruction@recipes.new_object
  - /augment/instruction@recipes.new_container
  - /augment/instruction@recipes.sink
  - _self_

_target_: semaug.imagine.mixed.Mixed
seed: 0
recipes:
  move_near:
    imagine_from: move * near the white bowl
    source: white bowl
    target: [brown basket, grey pot]
  new_object:
    imagine_from: pick up *
    source: green chip bag
    target: [blue cloth, black cloth]
  new_container:
    imagine_from: place * into the white bowl
    source: white bowl
    target: [orange plate, blue plate]
  sink:
    imagine_from: place * can into the drawer
    source: drawer
    target: sink
