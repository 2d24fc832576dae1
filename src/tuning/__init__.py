"""Choosing settings on the validation nodes: presets, the race of `auto`, and the search of `tune`."""
