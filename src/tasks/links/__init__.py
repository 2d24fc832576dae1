"""Missing links: the GCN gives each node a vector, and a small network scores a pair. docs/links.md has the method."""

from .task import Links

__all__ = ["Links"]
