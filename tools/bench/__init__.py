"""Measures dtlive's speed and memory beside perf's; docs/performance.md has the method."""
