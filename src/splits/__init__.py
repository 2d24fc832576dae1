"""Drawing, reading and checking a split, and the guard against columns that give the label away."""

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..graph import Graph, Split
from .drawing import split_of
from .leakage import check_for_leaks


def checked_split(graph: Graph, config: ConfigGCN) -> Split:
    """The split that these settings ask for, once it is clear that no column gives the label away."""
    split = split_of(graph, config)
    if not graph.adjacency.nnz and config.hops != 0:
        raise MindGCNError(
            f"{graph.name} has no edges to learn from. Check the table of edges, or give --hops 0 to train on the "
            "columns alone."
        )
    check_for_leaks(graph, split.train, split.val)
    return split
