"""Content keys, atomic writes and tar shards: what every cache stands on."""
