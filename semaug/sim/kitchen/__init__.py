"""A kitchen counter for ROSIE's task families."""
