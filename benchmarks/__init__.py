"""Measurements that are too slow for tests. docs/results.md has their figures."""
