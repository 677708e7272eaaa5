"""The captioned pictures that the small editor learns from."""
