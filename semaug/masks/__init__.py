"""Where in each frame an edit may happen, and what it must leave alone."""
