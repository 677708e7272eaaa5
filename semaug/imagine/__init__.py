"""Recipes that turn an Episode and an Edit into an Episode, and the gate that judges them."""
