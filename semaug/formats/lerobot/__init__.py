"""LeRobot datasets: every version is read, and v3.0 is written."""
