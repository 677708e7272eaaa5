_target_: semaug.imagine.background.Background
prompts:
  - blue checkered tablecloth
  - wooden table
  - marble counter
  - red striped tablecloth
  - green plaid tablecloth
  - grey tiled counter
suggest: null # in place of prompts, what to have the LLM list: '30 tablecloths'
region: table
variants: 1
protect: [robot arm, robot gripper]
seed: 0
