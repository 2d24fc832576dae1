"""Pairs of nodes: the GCN gives each node a vector, and a small network scores a pair. docs/links.md has the method."""

from .pairs import Pairs

__all__ = ["Pairs"]
