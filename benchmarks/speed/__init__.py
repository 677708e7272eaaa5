"""Each job's speed as a ratio to its baseline. docs/performance.md has the figures."""
