"""A look at a graph and its split, which needs no MindSpore."""

from typing import Any

from ..config import ConfigGCN, checked
from ..errors import MindGCNError
from ..formats import load
from ..report.inspection import Inspection
from ..splits.drawing import split_of


def inspect(graph: Any, **settings: Any) -> Inspection:
    """Describe and draw a Graph, or anything else that `load` takes.

    Print the result, display it in a notebook, or `.save(folder)` its pictures. The split is the one that `fit`
    would choose with these settings.
    """
    config, graph = ConfigGCN(**checked(settings)), load(graph)
    try:
        return Inspection(graph, split_of(graph, config))
    except MindGCNError as error:
        if settings:
            raise
        return Inspection(graph, None, str(error))  # a graph that cannot be trained on is the one most worth a look
