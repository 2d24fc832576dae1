"""How often an edge joins nodes with the same label."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..graph import Graph, ends_of

MOST_PAIRS = 1_000_000  # a share measured on this many is right to a tenth of a point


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


def measure_homophily(
    graph: Graph, nodes: np.ndarray | None, rates: Callable[[np.ndarray, np.ndarray], tuple[float, float]]
) -> Homophily | None:
    """`rates` takes the nodes at the two ends of some edges, and returns `share` and `chance`."""
    adjacency, sampled = graph.undirected, graph.num_edges > MOST_PAIRS
    random = np.random.default_rng(0)
    entries = np.sort(random.integers(adjacency.nnz, size=MOST_PAIRS)) if sampled else np.arange(adjacency.nnz)
    sources, targets = ends_of(adjacency, entries)
    allowed = graph.labelled if nodes is None else np.bincount(nodes, minlength=graph.num_nodes) > 0
    known = allowed[sources] & allowed[targets]
    if not known.any():
        return None
    share, chance = rates(sources[known], targets[known])
    return Homophily(float(share), float(chance), int(known.sum()) // (1 if sampled else 2), sampled)
