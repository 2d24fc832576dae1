"""How often an edge joins nodes with like labels."""

from dataclasses import dataclass

import numpy as np

from ..graph import Graph, ends_of
from .targets import Target

MOST_PAIRS = 1_000_000  # a share measured on this many is right to a tenth of a point
MOST_BYTES = 1 << 27  # of their labels, where a node has many


@dataclass(frozen=True)
class Homophily:
    """`share` of the edges between labelled nodes join like with like. `chance` would, were their ends shuffled."""

    share: float
    chance: float
    edges: int  # that it was measured on
    sampled: bool

    @property
    def adjusted(self) -> float:
        """0 at chance and 1 when every edge stays within a class, however unequal the classes are."""
        return (self.share - self.chance) / (1 - self.chance) if self.chance < 1 else 0.0


def homophily(target: Target, graph: Graph, nodes: np.ndarray | None = None) -> Homophily | None:
    """Among these nodes, or all that have a label. None if no edge joins two."""
    adjacency, labels = graph.undirected, np.asarray(graph.labels)
    most, random = min(MOST_PAIRS, MOST_BYTES // labels[0].nbytes), np.random.default_rng(0)
    sampled = graph.num_edges > most
    entries = np.sort(random.integers(adjacency.nnz, size=most)) if sampled else np.arange(adjacency.nnz)
    sources, targets = ends_of(adjacency, entries)
    allowed = graph.labelled if nodes is None else np.bincount(nodes, minlength=graph.num_nodes) > 0
    known = allowed[sources] & allowed[targets]
    if not known.any():
        return None
    share, chance = target.agreement(labels[sources[known]], labels[targets[known]])
    return Homophily(float(share), float(chance), int(known.sum()) // (1 if sampled else 2), sampled)
