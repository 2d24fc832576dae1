"""Counts and samples of a graph's structure, in time linear in its size."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..graph import Graph
from .findings import SAMPLE_SIZE, sample_nodes

MOST_PAIRS = 1_000_000  # a share measured on this many is right to a tenth of a point
WALKERS = 100


@dataclass(frozen=True)
class Homophily:
    """The share of edges between labelled nodes whose ends have a class in common."""

    share: float
    chance: float  # the same, were those ends paired at random
    sampled: bool

    @property
    def adjusted(self) -> float:
        """0 at chance and 1 when every edge stays within a class, however unequal the classes are."""
        return (self.share - self.chance) / (1 - self.chance) if self.chance < 1 else 0.0


def degrees(graph: Graph) -> np.ndarray:
    """(N,) distinct neighbours, whatever the direction and weight of the edges."""
    return np.diff(graph.undirected.indptr)


def class_sizes(graph: Graph) -> np.ndarray:
    if graph.labels is None:
        return np.zeros(0, int)
    if graph.multi_label:
        return (graph.labels == 1).sum(axis=0)
    return np.bincount(graph.labels[graph.labelled], minlength=graph.num_classes)


def component_sizes(graph: Graph) -> np.ndarray:
    # In a symmetric matrix the strong components are the components, and finding them needs no transposed copy.
    edges = graph.undirected
    weightless = np.broadcast_to(1.0, edges.nnz)  # or SciPy would copy the weights to float64
    pattern = sparse.csr_array((weightless, edges.indices, edges.indptr), shape=edges.shape)
    return np.bincount(connected_components(pattern, connection="strong")[1])


def homophily(graph: Graph) -> Homophily | None:
    """None if no edge joins two labelled nodes."""
    adjacency, random = graph.undirected, np.random.default_rng(0)
    sampled = graph.num_edges > MOST_PAIRS
    entries = np.sort(random.integers(adjacency.nnz, size=MOST_PAIRS)) if sampled else np.arange(adjacency.nnz)
    sources, targets = np.searchsorted(adjacency.indptr, entries, side="right") - 1, adjacency.indices[entries]
    known = graph.labelled[sources] & graph.labelled[targets]
    if graph.labels is None or not known.any():
        return None
    if graph.multi_label:
        bits = np.packbits(graph.labels == 1, axis=1)
        share = (bits[sources[known]] & bits[targets[known]]).any(axis=1).mean()
        one, other = random.choice(sources[known], (2, MOST_PAIRS))
        chance = (bits[one] & bits[other]).any(axis=1).mean()
    else:
        ends = graph.labels[sources[known]]
        share = (ends == graph.labels[targets[known]]).mean()
        chance = np.square(np.bincount(ends) / len(ends)).sum()
    return Homophily(float(share), float(chance), sampled)


def connected_sample(graph: Graph) -> np.ndarray:
    """Nodes met on seeded random walks. A uniform sample of a large graph would have almost no edges to draw."""
    counts, adjacency = degrees(graph), graph.undirected
    if graph.num_nodes <= SAMPLE_SIZE or not counts.any():
        return sample_nodes(graph)
    random, starts = np.random.default_rng(0), np.flatnonzero(counts)
    met = []
    for _ in range(10):  # fresh walkers, for when the first are caught in small components
        nodes = random.choice(starts, WALKERS)
        for _ in range(100):
            met.append(nodes)
            nodes = adjacency.indices[adjacency.indptr[nodes] + random.integers(counts[nodes])]
    distinct, first_met = np.unique(np.concatenate(met), return_index=True)
    return np.sort(distinct[np.argsort(first_met)[:SAMPLE_SIZE]])
