# @package _global_
# The instructions of augment=semaug, with the old things given the new ones' colours.
defaults:
  - /augment/swap@augment.recipes.move_near
  - /augment/swap@augment.recipes.new_object
  - /augment/swap@augment.recipes.new_container
  - /augment/swap@augment.recipes.sink
  - /augment/background@augment.recipes.backgrounds
  - /augment/swap@augment.recipes.distractors
  - override /editor: rosie/hue
  - _self_

augment:
  _target_: semaug.imagine.mixed.Mixed
  seed: 0
  recipes:
    move_near:
      imagine_from: move * near the white bowl
      source: white bowl
      target: [brown basket, grey pot]
      reshape: false
    new_object:
      imagine_from: pick up *
      source: green chip bag
      target: [blue cloth, black cloth]
      reshape: false
    new_container:
      imagine_from: place * into the white bowl
      source: white bowl
      target: [orange plate, blue plate]
      reshape: false
    sink:
      imagine_from: place * can into the drawer
      source: drawer
      target: sink
      looks: [grey, white]
      reshape: false
    backgrounds:
      imagine_from: pick up * can
      region: counter
      prompts: counter # with no colour named, each variant gets a random one
      variants: 12
    # A shift of hue adds nothing to a scene, but it can give other things the can's colour.
    distractors:
      imagine_from: pick up the red can
      source: [green chip bag, white bowl, yellow bowl]
      target: red thing
      keep_instruction: true
      variants: 2
