"""Finding the training graph's nodes in a later version of it, for features that are kept by node."""

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import Graph, ends_of
from .lookup import plain_id

REMEMBERED_EDGES = 1000


class TiedToGraph:
    """Keeps the ids of all nodes, and a sample of edges by which their graph is recognised."""

    ids: np.ndarray
    sample_edges: np.ndarray

    def recognises(self, graph: Graph) -> bool:
        """Whether this is its training graph, or a grown version of that."""
        return self._find(graph) is not None

    def locate(self, graph: Graph) -> np.ndarray:
        """Where each training node is in this graph, or -1."""
        position = self._find(graph)
        if position is None:
            raise MindGCNError(
                f"{graph.name}: this model knows nodes by their place in its training graph, most of whose edges are "
                "not in this one. Give that graph with its own ids, or train on this one. A model does not carry over "
                "to other graphs if it has no node features."
            )
        return position

    def _find(self, graph: Graph) -> np.ndarray | None:
        row_of = dict(zip(graph.id_texts.tolist(), range(graph.num_nodes), strict=True))
        position = np.array([row_of.get(node, -1) for node in self.ids.tolist()])
        kept, same_rows = self._share_of_edges_kept(graph, position), np.arange(len(self.ids))
        if kept < 1 and graph.num_nodes == len(self.ids) and self._share_of_edges_kept(graph, same_rows) == 1:
            return same_rows  # the nodes were only renamed
        if kept >= 0.5:
            return position
        position = self._by_plain_id(graph)
        return position if self._share_of_edges_kept(graph, position) >= 0.5 else None

    def _by_plain_id(self, graph: Graph) -> np.ndarray:
        row_of = {plain_id(node): row for row, node in enumerate(graph.id_texts.tolist())}
        return np.array([row_of.get(plain_id(node), -1) for node in self.ids.tolist()])

    def _share_of_edges_kept(self, graph: Graph, position: np.ndarray) -> float:
        sources, targets = position[self.sample_edges]
        present = (sources >= 0) & (targets >= 0)
        if not present.any():
            return 0
        return np.count_nonzero(graph.undirected[sources[present], targets[present]]) / len(sources)


def sample_edges(adjacency: sparse.csr_array) -> np.ndarray:
    entries = np.random.default_rng(0).integers(adjacency.nnz, size=REMEMBERED_EDGES)
    return np.stack(ends_of(adjacency, entries))
