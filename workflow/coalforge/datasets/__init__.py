"""Chunk files, the split, and the loading of examples."""
