"""Scores for pairs that need no training, to set a model beside. Give them the graph without the held-out edges."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import matmul

import numpy as np
from scipy import sparse

from ...graph import Graph, Matrix, dense, without_self_loops

PAIRS_AT_ONCE = 2048
VALUES_AT_ONCE = 1 << 24

Factors = list[sparse.csr_array]


@dataclass(frozen=True)
class Walks:
    """A score that is an entry of a product of sparse matrices, which `factors` makes from the unweighted adjacency.

    Attributes:
        has_sides: Whether it tells the source from the target. It then follows the direction of edges that have one.
            A pair without direction gets the mean of both orders.
    """

    factors: Callable[[sparse.csr_array], Factors]
    has_sides: bool = False

    def __call__(self, graph: Graph, pairs: np.ndarray, directed: bool = False) -> np.ndarray:
        """(P,)"""
        first, *middle, last = self.factors(_unweighted(graph, directed and self.has_sides))
        last = sparse.csr_array(last.T)

        def entries(pairs: np.ndarray) -> np.ndarray:
            chunks = (pairs[top : top + PAIRS_AT_ONCE].T for top in range(0, len(pairs), PAIRS_AT_ONCE))
            sums = (reduce(matmul, middle, first[starts]).multiply(last[ends]).sum(axis=1) for starts, ends in chunks)
            return np.concatenate([np.zeros(0), *map(np.ravel, sums)])

        return (entries(pairs) + entries(pairs[:, ::-1])) / 2 if self.has_sides and not directed else entries(pairs)

    def with_all(self, graph: Graph, sources: np.ndarray, directed: bool) -> np.ndarray:
        """(S, N) the scores of these sources with every node."""
        first, *others = self.factors(_unweighted(graph, directed and self.has_sides))
        return reduce(matmul, others, first[sources]).toarray()


def _shared(weight: Callable[[np.ndarray], np.ndarray]) -> Walks:
    """The sum of a weight over the shared neighbours. Those have two edges or more."""
    return Walks(lambda edges: [_scaled(edges, weight(np.maximum(edges.sum(axis=0), 2))), edges])


def _popularity(edges: sparse.csr_array) -> Factors:
    """The product of both degrees, which is known as preferential attachment."""
    return [sparse.csr_array(edges.sum(axis=1)[:, None] + 1), sparse.csr_array(edges.sum(axis=0)[None] + 1)]


def _three_step_paths(edges: sparse.csr_array) -> Factors:
    """Each path u-a-b-v counts (degree(a) · degree(b))^-½. Between two kinds of node, no shorter path exists."""
    scaled = _unit_columns(edges)
    return [scaled, scaled, edges]


def _item_based(edges: sparse.csr_array) -> Factors:
    """The sum of the target's cosines with the source's neighbours, by who is linked to them (Deshpande & Karypis)."""
    scaled = _unit_columns(edges)
    return [edges, sparse.csr_array(scaled.T), scaled]


common_neighbours = _shared(np.ones_like)
HEURISTICS = {
    "popularity": Walks(_popularity, has_sides=True),
    "common neighbours": common_neighbours,
    "Adamic-Adar": _shared(lambda degrees: 1 / np.log(degrees)),
    "resource allocation": _shared(np.reciprocal),
    "paths of three steps": Walks(_three_step_paths),
    "item-based neighbours": Walks(_item_based, has_sides=True),
}


@dataclass(frozen=True, eq=False)
class UntrainedCosine:
    """The cosine of two rows of Â² X, where X is `features` weighted by TF-IDF, in rows of unit length."""

    features: Matrix

    def __call__(self, graph: Graph, pairs: np.ndarray, directed: bool = False) -> np.ndarray:
        products, squares = np.zeros(len(pairs)), np.full(graph.num_nodes, 1e-12)
        for block in self._blocks(graph, max(graph.num_nodes, len(pairs))):
            products += np.einsum("ij,ij->i", block[pairs[:, 0]], block[pairs[:, 1]])
            squares += np.einsum("ij,ij->i", block, block)
        return products / np.sqrt(squares[pairs].prod(axis=1))

    def with_all(self, graph: Graph, sources: np.ndarray, directed: bool) -> np.ndarray:
        products, squares = np.zeros((len(sources), graph.num_nodes), np.float32), np.full(graph.num_nodes, 1e-12)
        for block in self._blocks(graph, graph.num_nodes):
            products += block[sources] @ block.T
            squares += np.einsum("ij,ij->i", block, block)
        products /= np.sqrt(squares)
        products /= np.sqrt(squares[sources, None])
        return products

    def _blocks(self, graph: Graph, rows: int) -> Iterator[np.ndarray]:
        """Columns of Â² X, as many at once as fit beside so many rows. It has few zeros, so it is never held whole."""
        nodes, edges, features = graph.num_nodes, _unweighted(graph), self.features
        scale = sparse.diags((np.diff(edges.indptr) + 1) ** -0.5)
        normalised = sparse.csr_array(scale @ (edges + sparse.eye(nodes)) @ scale, dtype=np.float32)
        columns = features if isinstance(features, np.ndarray) else sparse.csc_array(features)
        rarity = np.log((1 + nodes) / (1 + (features != 0).sum(axis=0))) + 1
        lengths = np.sqrt((features * features) @ rarity**2 + 1e-12)[:, None]
        width = max(VALUES_AT_ONCE // rows, 1)
        for left in range(0, features.shape[1], width):
            span = slice(left, left + width)
            yield normalised @ (normalised @ (dense(columns[:, span]) * rarity[span] / lengths).astype(np.float32))


def _unweighted(graph: Graph, directed: bool = False) -> sparse.csr_array:
    edges = without_self_loops(graph.adjacency) if directed else graph.undirected
    return sparse.csr_array(edges != 0, dtype=np.float32)


def _unit_columns(edges: sparse.csr_array) -> sparse.csr_array:
    return _scaled(edges, np.maximum(edges.sum(axis=0), 1) ** -0.5)


def _scaled(edges: sparse.csr_array, by_column: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array(edges.multiply(by_column))
