"""A look at a graph and its split, which needs no MindSpore."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from .config import ConfigGCN, checked
from .errors import MindGCNError
from .formats import load
from .report.inspection import Inspection
from .splitting import choose_split


def inspect(graph: Any, **settings: Any) -> Inspection:
    """Describe and draw a Graph, or anything else that `load` takes.

    Print the result, display it in a notebook, or `.save(folder)` its pictures. The split is the one that `fit`
    would choose with these settings.
    """
    config, graph = ConfigGCN(**checked(settings)), load(graph)
    if config.split_file:
        from .formats.table_split import read_split

        graph = replace(graph, splits=read_split(Path(config.split_file), graph))
    sizes = {name: getattr(config, name) for name in ("train_nodes_num", "eval_nodes_num", "test_nodes_num")}
    try:
        return Inspection(graph, choose_split(graph, split_index=config.split_index, **sizes))
    except MindGCNError as error:
        if settings:
            raise
        return Inspection(graph, None, str(error))  # a graph that cannot be trained on is the one most worth a look
