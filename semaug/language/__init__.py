"""Instructions and prompts: as vectors, and as text to rewrite."""
