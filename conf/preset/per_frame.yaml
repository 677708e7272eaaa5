# @package _global_
# ROSIE's own method: every frame is painted on its own.
per_frame: true
