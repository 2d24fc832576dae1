"""Drawing, reading and checking a split, and the guard against columns that give the label away."""

from ..config import ConfigGCN
from ..graph import Graph, Split
from .drawing import split_of
from .hindsight import check_for_hindsight
from .isolation import check_labels_have_edges
from .leakage import check_for_leaks


def checked_split(graph: Graph, config: ConfigGCN) -> Split:
    """The split that these settings ask for, once it is clear that no column gives the label away."""
    split = split_of(graph, config)
    if config.hops != 0:
        check_labels_have_edges(graph)
    check_for_leaks(graph, split.train, split.val)
    check_for_hindsight(graph, split.train, config.as_of)
    return split
