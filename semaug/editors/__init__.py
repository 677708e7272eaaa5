"""New pixels for a masked region."""
