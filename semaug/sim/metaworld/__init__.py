"""Meta-World, in its stock scene and under five shifts. docs/metaworld.md has the protocol."""
