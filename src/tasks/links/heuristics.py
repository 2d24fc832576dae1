"""Scores for pairs that need no training, to set a model beside. Give them the graph without the held-out edges."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ...graph import Graph, Matrix, dense

PAIRS_AT_ONCE = 2048
VALUES_AT_ONCE = 1 << 24


def common_neighbours(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    return _over_shared(graph, pairs, np.ones_like)


def adamic_adar(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    return _over_shared(graph, pairs, lambda degrees: 1 / np.log(degrees))


def resource_allocation(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    return _over_shared(graph, pairs, np.reciprocal)


def three_step_paths(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """Each path u-a-b-v counts (degree(a) · degree(b))^-½. Between two kinds of node, no shorter path exists."""
    edges = _unweighted(graph)
    scaled = sparse.csr_array(edges.multiply(np.maximum(np.diff(edges.indptr), 1) ** -0.5))
    return _in_chunks(pairs, lambda starts, ends: (scaled[starts] @ edges).multiply(scaled[ends]).sum(axis=1))


HEURISTICS = {
    "common neighbours": common_neighbours,
    "Adamic-Adar": adamic_adar,
    "resource allocation": resource_allocation,
    "paths of three steps": three_step_paths,
}


def untrained_cosine(graph: Graph, pairs: np.ndarray, features: Matrix) -> np.ndarray:
    """The cosine of two rows of Â² X, where X is `features` weighted by TF-IDF, in rows of unit length."""
    nodes, edges = graph.num_nodes, _unweighted(graph)
    scale = sparse.diags((np.diff(edges.indptr) + 1) ** -0.5)
    normalised = sparse.csr_array(scale @ (edges + sparse.eye(nodes)) @ scale, dtype=np.float32)
    columns = features if isinstance(features, np.ndarray) else sparse.csc_array(features)
    rarity = np.log((1 + nodes) / (1 + (features != 0).sum(axis=0))) + 1
    lengths = np.sqrt((features * features) @ rarity**2 + 1e-12)[:, None]
    products, squares = np.zeros(len(pairs)), np.full(nodes, 1e-12)
    width = max(VALUES_AT_ONCE // max(nodes, len(pairs)), 1)
    for left in range(0, features.shape[1], width):  # Â² X has few zeros, so it is never held whole
        span = slice(left, left + width)
        block = normalised @ (normalised @ (dense(columns[:, span]) * rarity[span] / lengths).astype(np.float32))
        products += np.einsum("ij,ij->i", block[pairs[:, 0]], block[pairs[:, 1]])
        squares += np.einsum("ij,ij->i", block, block)
    return products / np.sqrt(squares[pairs].prod(axis=1))


def _over_shared(graph: Graph, pairs: np.ndarray, weight: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    edges = _unweighted(graph)
    weights = weight(np.maximum(np.diff(edges.indptr), 2.0))  # a shared neighbour has two edges or more
    return _in_chunks(pairs, lambda starts, ends: edges[starts].multiply(edges[ends]) @ weights)


def _unweighted(graph: Graph) -> sparse.csr_array:
    return sparse.csr_array(graph.undirected != 0, dtype=np.float32)


def _in_chunks(pairs: np.ndarray, score: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    chunks = (pairs[top : top + PAIRS_AT_ONCE].T for top in range(0, len(pairs), PAIRS_AT_ONCE))
    return np.concatenate([np.zeros(0), *(np.ravel(score(*chunk)) for chunk in chunks)])
