"""The simpler methods that `compare` sets beside the GCN. Each task has its own."""

from ...config import ConfigGCN
from ...graph import Graph
from .. import split_for_task, task_of
from ..node_task import NodeTask
from .contest import Contest, Method
from .nodes import NodeContest

__all__ = ["Contest", "Method", "contest_of"]


def contest_of(graph: Graph, config: ConfigGCN) -> Contest:
    """On the split that training would use."""
    shown, split = split_for_task(graph, config)
    task = task_of(graph, split.train, config)
    assert isinstance(task, NodeTask)
    return NodeContest(task, shown, split, config)
