"""Readers of the files that users bring. Each format is parsed in one place."""
