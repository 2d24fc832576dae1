"""Drawing, reading and checking a split, and the guard against columns that give the label away."""

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..graph import Graph, Split
from .drawing import split_of
from .leakage import find_giveaways


def checked_split(graph: Graph, config: ConfigGCN) -> Split:
    """The split that these settings ask for, once it is clear that no column gives the label away."""
    split = split_of(graph, config)
    if giveaways := find_giveaways(graph, split.train):
        raise MindGCNError(
            f"{graph.name}: the label can be read straight from {', '.join(giveaways)}, so any score would be empty. "
            f"Add --ignore {' '.join(giveaways)}."
        )
    return split
