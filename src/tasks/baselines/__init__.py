"""The simpler methods that `compare` sets beside the GCN. A task's `contest` names its own."""

from .contest import Contest, Method

__all__ = ["Contest", "Method"]
