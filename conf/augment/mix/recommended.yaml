# augment=semaug. Each recipe is part of a variant by its chance, and none changes the instruction.
defaults:
  - /augment/room@recipes.room
  - /augment/background@recipes.background
  - /augment/distractors@recipes.distractors
  - /augment/lighting@recipes.lighting
  - /augment/viewpoint@recipes.viewpoint
  - _self_

_target_: semaug.imagine.composed.Some
variants: null # the most for an episode; null is as many as any recipe gives
seed: 0
recipes:
  room:
    chance: 0.5
    prompts: [white tiled walls and floor, wooden walls and floor, brick walls and floor,
      concrete walls and floor, teal walls and floor, yellow striped walls and floor,
      black walls and floor, blue carpet walls and floor, brown plank walls and floor,
      pink walls and floor, green checkered walls and floor, orange walls and floor]
  background:
    chance: 0.5
    prompts: [blue checkered tablecloth, wooden table, marble counter, red striped tablecloth,
      green plaid tablecloth, grey tiled counter, black table, white table, yellow dotted tablecloth,
      brown plank table, purple table, orange wooden table]
  distractors:
    chance: 0.5
  lighting:
    chance: 0.5
  viewpoint:
    chance: 0.8
