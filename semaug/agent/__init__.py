"""DAAG: an agent that labels, edits and imitates its own experience, one task after another."""
