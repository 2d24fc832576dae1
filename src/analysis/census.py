"""Counts and samples of a graph's structure, in time linear in its size."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..graph import Graph
from ..runs.findings import SAMPLE_SIZE, sample_nodes

WALKERS = 100


def component_sizes(graph: Graph) -> np.ndarray:
    # In a symmetric matrix the strong components are the components, and finding them needs no transposed copy.
    edges = graph.undirected
    weightless = np.broadcast_to(1.0, edges.nnz)  # or SciPy would copy the weights to float64
    pattern = sparse.csr_array((weightless, edges.indices, edges.indptr), shape=edges.shape)
    return np.bincount(connected_components(pattern, connection="strong")[1])


def connected_sample(graph: Graph) -> np.ndarray:
    """Nodes met on seeded random walks. A uniform sample of a large graph would have almost no edges to draw."""
    counts, adjacency = graph.degrees, graph.undirected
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
