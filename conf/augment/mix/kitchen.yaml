# A recipe for each of ROSIE's seven families, in env=kitchen. Each variant is by one of them.
defaults:
  - /augment/fixture@recipes.move_near
  - /augment/swap@recipes.new_object
  - /augment/fixture@recipes.new_container
  - /augment/fixture@recipes.sink
  - /augment/background@recipes.backgrounds
  - /augment/distractors@recipes.cluttered_drawer
  - /augment/distractors@recipes.distractors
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
    reshape: true
  new_container:
    imagine_from: place * into the white bowl
    source: white bowl
    target: [orange plate, blue plate]
  sink:
    imagine_from: place * can into the drawer
    source: drawer
    target: sink
    looks: [grey, white]
  backgrounds:
    imagine_from: pick up * can
    region: counter
    prompts: [red striped tablecloth, orange plaid tablecloth, yellow dotted tablecloth,
      green checkered tablecloth, teal striped tablecloth, blue plaid tablecloth,
      purple dotted tablecloth, pink checkered tablecloth, brown plaid tablecloth,
      black striped tablecloth, grey dotted tablecloth, marble counter]
  cluttered_drawer:
    imagine_from: place * bag into the drawer
    region: drawer
    prompts: [tiny orange ball, tiny purple cup, tiny yellow banana, tiny teal bottle,
      tiny pink sponge, tiny white can, small black cube, small red ball, small blue cube]
  distractors:
    imagine_from: pick up the red can
    region: counter
    prompts: [small red cube, tiny red cube, small red ball, tiny red cup, red sponge,
      small blue cube, tiny green ball, yellow sponge, tiny purple cube, teal bottle,
      small pink ball, small black cube]
    count: 6
    variants: 4
