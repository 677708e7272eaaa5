# @package _global_
# Pick on new backgrounds. Not run at scale.
defaults:
  - /experiment/rt1/family
  - override /augment: background

imagine_from: [pick coke can, pick pepsi can]
augment:
  prompts: # with an LLM, set this to null and augment.suggest to '30 vivid tablecloths'
    - orange tablecloth
    - blue and white checkered tablecloth
    - red and yellow striped tablecloth
    - green floral tablecloth
    - purple dotted tablecloth
    - brown plaid tablecloth
  protect: [robot arm, robot gripper, coke can, blue can]
