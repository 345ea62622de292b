"""Development tools. Run them from the repository's root, as python3 -m tools.NAME."""
