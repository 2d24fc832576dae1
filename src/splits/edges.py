"""Which edges train, which validate and which test. The two directions of a pair always share a part."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..graph import Graph, Split, merged, without_self_loops
from .non_edges import NonEdges, has_edges, kind_numbers

SHARES = (85, 5, 10)
LEAST_EDGES = 10
LEAST_EDGELESS, EDGELESS_SHARE = 5, 0.25  # see `_listed`

Parts = list[np.ndarray]


@dataclass(frozen=True, eq=False)
class EdgeSplit(Split):
    """Each part is (n, 2) nodes. Only pairs of nodes that a user could ask about are scored.

    A node that is in the file only for its held-out edges would give those away by having no other.

    Attributes:
        val_non_edges: With `test_non_edges`, as many pairs without an edge as the part has edges that are scored.
        listed: (N,) true for the nodes that would be in the graph even without any edge.
        askable: (N,) true for those, and for the nodes that have a training edge.
        train_times: None unless the split follows time.
    """

    val_non_edges: np.ndarray
    test_non_edges: np.ndarray
    listed: np.ndarray
    askable: np.ndarray
    train_times: np.ndarray | None = None

    @classmethod
    def of(cls, graph: Graph, parts: Parts, order: np.ndarray, directed: bool) -> "EdgeSplit":
        """`graph` is the whole one, and `order` its nodes `by_id`. The same parts always get the same non-edges."""
        train, val, test = parts
        seen = linked(train, graph.num_nodes)
        is_trained = np.diff(seen.indptr) > 0
        askable = (listed := _listed(graph, is_trained)) | is_trained
        degrees = np.column_stack([np.bincount(ends, minlength=len(order)) for ends in train.T]) if directed else None

        def non_edges(held_out: np.ndarray, avoided: sparse.csr_array) -> np.ndarray:
            edges = held_out[askable[held_out].all(axis=1)]
            random = np.random.default_rng(zlib.crc32(" ".join(graph.id_texts[edges[:100].ravel()]).encode()))
            return NonEdges(graph, order[askable[order]], edges, seen, degrees).like(edges, avoided, random)

        # The validation pairs pick the best epoch, so they are drawn without a look at the test edges.
        for_val = non_edges(val, linked(np.concatenate([train, val]), graph.num_nodes))
        return cls(train, val, test, for_val, non_edges(test, graph.undirected), listed, askable)

    def scored(self, part: str) -> np.ndarray:
        """The edges of the part "val" or "test" that join askable nodes."""
        edges = self.parts()[part]
        return edges[self.askable[edges].all(axis=1)]

    def left_out(self, part: str) -> int:
        return len(self.parts()[part]) - len(self.scored(part))

    def labelled_pairs(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        """The pairs on which the part "val" or "test" is scored, and which of them are edges."""
        edges, non_edges = self.scored(part), self.val_non_edges if part == "val" else self.test_non_edges
        return np.concatenate([edges, non_edges]), np.arange(len(edges) + len(non_edges)) < len(edges)


def split_edges(graph: Graph, config: ConfigGCN) -> tuple[Graph, EdgeSplit]:
    """The graph with only its training edges, and the split: by `split_file`, or else by time, or else at random."""
    _check(graph, config)
    order, shares = by_id(graph), np.array(config.split_shares or SHARES, float)
    pairs, random = edges_of(graph, order), np.random.default_rng(config.split_index)
    periods, is_by_time = [graph] * 3, False  # the graph as it is known by the end of each part
    if config.has_split_file:
        parts = _from_table(graph, pairs, config, random)
    elif graph.has_edge_times:
        parts, last_times = _by_time(graph, pairs, shares)
        periods, is_by_time = [*map(graph.until, last_times), graph], True  # without later repeats and reverses
    else:
        parts = _at_random(pairs, shares, random)
    shown = with_only(periods[0], parts[0])
    if config.directed:
        graphs = shown, *map(with_only, periods[1:], parts[1:])
        parts = [edges_of(each, order, directed=True) for each in graphs]
    split = EdgeSplit.of(graph, parts, order, config.directed)
    return shown, replace(split, train_times=graph.first_times(parts[0])) if is_by_time else split


def _listed(graph: Graph, is_trained: np.ndarray) -> np.ndarray:
    """(N,) true for each kind of node that was not selected by its edges, as its nodes without any edge show.

    Columns show nothing, since a table is often exported for the nodes of an edge list. Nor do a few strays: the nodes
    without any edge have to be a fair share of those without a training edge.
    """
    kinds = kind_numbers(graph)
    edgeless, untrained = np.bincount(kinds, graph.degrees == 0), np.bincount(kinds, ~is_trained)
    return (edgeless >= np.maximum(LEAST_EDGELESS, EDGELESS_SHARE * untrained))[kinds]


def by_id(graph: Graph) -> np.ndarray:
    """The nodes in an order that forgets the order of the rows that they came from."""
    return np.array(sorted(range(graph.num_nodes), key=graph.id_texts.tolist().__getitem__), np.int32)


def edges_of(graph: Graph, order: np.ndarray, directed: bool = False) -> np.ndarray:
    """(E, 2) sorted by `order`, without self-loops. Unless `directed`, each pair comes once, its earlier node first."""
    entries = (without_self_loops(graph.adjacency) if directed else graph.undirected).tocoo()
    place = np.argsort(order)
    starts, ends = place[entries.row], place[entries.col]
    kept = (entries.data != 0) & (directed | (starts < ends))
    return order[np.column_stack(np.divmod(np.sort(starts[kept] * len(order) + ends[kept]), len(order)))]


def linked(edges: np.ndarray, nodes: int, directed: bool = False) -> sparse.csr_array:
    """(N, N) true at these edges and, unless `directed`, at their reverses."""
    one_way = merged(edges[:, 0], edges[:, 1], None, (nodes, nodes))
    return one_way if directed else sparse.csr_array(one_way + one_way.T)


def with_only(graph: Graph, edges: np.ndarray) -> Graph:
    """The same nodes and features with only these of its edges, and without labels, times or splits."""
    kept = linked(edges, graph.num_nodes)
    table = graph.edges if graph.edges and graph.edges.columns else None
    table = table and replace(table, times=None).rows(has_edges(kept, table.ends))
    bare: dict = {"labels": None, "class_names": (), "label_columns": (), "splits": (), "times": None}
    return graph.with_adjacencies(
        lambda matrix: sparse.csr_array(matrix.multiply(kept), dtype=np.float32), table, **bare
    )


def _check(graph: Graph, config: ConfigGCN) -> None:
    for name in ("train_nodes_num", "eval_nodes_num", "test_nodes_num"):
        if getattr(config, name) is not None:
            raise MindGCNError(f"--{name} counts nodes, and --task links splits the edges. Use --split_shares.")
    if graph.times is not None and not graph.has_edge_times:
        raise MindGCNError(f"{graph.name}: links are split by the times of edges. Give --time a column of --edges.")
    if graph.num_edges < LEAST_EDGES:
        raise MindGCNError(
            f"{graph.name} has {graph.num_edges} edges, and learning links takes at least {LEAST_EDGES}. Check --edges."
        )
    reading = graph.reading
    # As one kind, ends that share no id would be scored against pairs that cannot occur.
    if graph.kinds is None and (reading.source or reading.unnamed_ends) and not reading.one_kind:
        ends_an_edge = np.bincount(graph.adjacency.indices, minlength=graph.num_nodes) > 0
        if not np.diff(graph.adjacency.indptr)[ends_an_edge].any():
            raise MindGCNError(
                f"{graph.name}: no node is in both columns of the edges, so they may hold two kinds, such as users and "
                "products. Name the kinds, as in --edges user:product=FILE, or give --one_kind to link any two nodes."
            )


def _at_random(pairs: np.ndarray, shares: np.ndarray, random: np.random.Generator) -> Parts:
    wanted = np.maximum(np.round(len(pairs) * shares / shares.sum()), shares > 0).astype(int)
    test = min(wanted[2], len(pairs) - 2)
    val = min(wanted[1], len(pairs) - test - 1)
    parts = np.split(random.permutation(len(pairs)), [len(pairs) - val - test, len(pairs) - test])
    return [pairs[np.sort(part)] for part in parts]


def _by_time(graph: Graph, pairs: np.ndarray, shares: np.ndarray) -> tuple[Parts, list[float]]:
    """The parts, and when the first two end. A pair counts from its first edge, and equal times share a part."""
    times, place, counts = np.unique(graph.first_times(pairs), return_inverse=True, return_counts=True)
    has_test = int(shares[2] > 0)
    if len(times) < 2 + has_test:
        raise MindGCNError(f"{graph.name}: its edges have too few different times to split by. Leave out --time.")
    train, val = (np.abs(counts.cumsum() / len(pairs) - end).argmin() for end in shares.cumsum()[:2] / shares.sum())
    train = min(train, len(times) - 2 - has_test)
    val = min(max(val, train + 1), len(times) - 1 - has_test)
    parts = [pairs[place <= train], pairs[(train < place) & (place <= val)], pairs[val < place]]
    return parts, times[[train, val]].tolist()


def _from_table(graph: Graph, pairs: np.ndarray, config: ConfigGCN, random: np.random.Generator) -> Parts:
    """If it lists no training edges, they are all the others. If it lists none for validation, training lends some."""
    from .pair_tables import read_edge_split  # loads the table library

    listed = read_edge_split(config.split_file, graph, config.split_index)
    train, val, test = (has_edges(linked(part, graph.num_nodes), pairs) for part in listed)
    train = train if train.any() else ~(val | test)
    if train.sum() < 2:
        raise MindGCNError(f"{graph.name}: its split leaves too few edges for training. Check --split_file.")
    if val.any():
        return [pairs[train], pairs[val], pairs[test]]
    return [*_at_random(pairs[train], np.array([*SHARES[:2], 0]), random)[:2], pairs[test]]
