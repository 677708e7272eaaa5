"""RLDS datasets, without TensorFlow."""
