"""Measures how often `dtlive explain` is right; docs/accuracy.md has the method."""
