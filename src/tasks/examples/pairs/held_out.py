"""The edges on which it is fair to score a trained model of links: never one that it has learned from."""

import numpy as np

from ....errors import MindGCNError
from ....features.recognition import PREFIX, KnownNodes, locate, under_other_ids
from ....graph import Graph
from ....splits.edges import SHARES, EdgeSplit, by_id, edges_of, linked, with_only
from ....splits.non_edges import has_edges
from ..results import Arrays, TestSet
from .linkable import Linkable


def held_out_edges(graph: Graph, remembered: Arrays, linkable: Linkable, same_nodes: bool | None) -> dict[str, TestSet]:
    """On the training graph or a later version, its test edges and any new ones. On another, a share of its own."""
    known, parts = KnownNodes.from_arrays(remembered), [remembered[PREFIX + part] for part in ("train", "val", "test")]
    places, roles = known.roles_of(graph, None, same_nodes)
    is_same, order, random = (places >= 0).any(), by_id(graph), np.random.default_rng(0)
    if same_nodes is None and not is_same:
        then, now = linked(np.concatenate(parts), len(known.ids)), graph.undirected
        if roles.any() or np.array_equal(np.sort(np.diff(then.indptr)), np.sort(np.diff(now.indptr))):
            raise under_other_ids(graph)
    position = locate(known.ids, graph).astype(np.int32)
    train, val, test = ((pairs := position[part])[(pairs >= 0).all(axis=1)] for part in parts)
    edges, none = edges_of(graph, order, linkable.directed), train[:0]

    def among(*parts: np.ndarray) -> np.ndarray:
        return has_edges(linked(np.concatenate(parts), graph.num_nodes), edges)

    def test_set(shown: np.ndarray, held_out: np.ndarray, description: str) -> TestSet:
        split = EdgeSplit.of(graph, [shown, val if shown is train else none, held_out], order, linkable.directed)
        return TestSet(with_only(graph, shown), split, description)

    found, is_valid = {}, linkable.can_link(graph, edges)
    if is_same:
        if len(tested := edges[among(test)]):
            found["test"] = test_set(train, tested, "test edges of the training run")
        if (is_new := ~among(train, val, test) & is_valid).any():
            found["new"] = test_set(edges[~is_new], edges[is_new], "edges that are new since training")
    elif len(fair := edges[~among(train, val) & is_valid]):
        is_drawn = among(random.permutation(fair)[: max(len(fair) * SHARES[2] // sum(SHARES), 1)])
        found["test"] = test_set(edges[~is_drawn], edges[is_drawn & is_valid], f"held-out edges of {graph.name}")
    if not found:
        raise MindGCNError(f"The model has learned from every edge of {graph.name}. Give it a graph with new edges.")
    return found
