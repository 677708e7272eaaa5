name: language_table
instruction: push the red block near the blue block
size: 96
max_steps: 50
