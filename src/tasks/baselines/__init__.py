"""The simpler methods that `compare` sets beside the GCN. Each task has its own."""

from ...config import ConfigGCN
from ...graph import Graph
from .. import split_for_task, task_of
from ..links import Links
from .contest import Contest, Method
from .links import LinkContest
from .nodes import NodeContest

__all__ = ["Contest", "Method", "contest_of"]


def contest_of(graph: Graph, config: ConfigGCN) -> Contest:
    """On the split that training would use."""
    shown, split = split_for_task(graph, config)
    task = task_of(graph, split.train, config)
    return (LinkContest if isinstance(task, Links) else NodeContest)(task, shown, split, config)
