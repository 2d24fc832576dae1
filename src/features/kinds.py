"""Several kinds of node in one graph. A graph with one kind is the special case whose kind has no name."""

import numpy as np
from scipy import sparse

from ..graph import Graph

ONE_KIND = ""


def kind_names(graph: Graph) -> list[str]:
    return [ONE_KIND]


def kind_of(graph: Graph, node: int) -> str:
    return ONE_KIND


def is_of_kind(graph: Graph, kind: str) -> np.ndarray:
    return np.ones(graph.num_nodes, bool)


def relations_of(graph: Graph) -> list[tuple[str, str, str, sparse.csr_array]]:
    """The name, the two kinds and the edges of each. The only relation within the only kind has no name."""
    return [("", ONE_KIND, ONE_KIND, graph.adjacency)]


def of_kind(graph: Graph, kind: str) -> Graph:
    return graph
