_target_: semaug.imagine.background.Background
prompts:
  - blue checkered tablecloth
  - wooden table
  - marble counter
  - red striped tablecloth
  - green plaid tablecloth
  - grey tiled counter
region: table
variants: 1
protect: [robot arm, robot gripper]
seed: 0
