"""A run folder: its lock, its files, and the store of its fits."""
