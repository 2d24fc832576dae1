"""MindRecord as the MindSpore model zoo's converter writes it: a row for each node and each edge."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from ..graph import Graph, Reading, Split
from .arrays import adjacency_from_edges, as_csr, graph_from_arrays
from .mindrecord_files import Shards, read_rows, set_name
from .planetoid import VALIDATION_NODES

SCALARS = ["attribute", "first_id", "second_id", "third_id"]
FIELDS = frozenset([*SCALARS, "node_feature_1", "node_feature_2"])

# Name and classes, by nodes and features. That converter drops the 15 Citeseer nodes that have no label.
PUBLISHED = {(2708, 1433): ("Cora", 7), (3312, 3703): ("Citeseer", 6)}
TRAINING_NODES_PER_CLASS = 20
TEST_NODES = 1000


def read(shards: Shards) -> Graph:
    if shards.fields["node_feature_1"]["type"] != "float32":
        raise ValueError("node_feature_1 is not features of type float32")
    nodes, edges, weights = {}, [], []
    scalars = [*SCALARS, "weight"] if "weight" in shards.fields else SCALARS
    for kind, node, source, target, *weight, blob in read_rows(shards, scalars):
        if kind == "n":
            nodes[node] = dict(zip(shards.blob_fields, _fields(blob), strict=True))
        else:
            edges.append((source, target))
            weights += weight
    ids = sorted(nodes)
    ends = np.array(edges, np.int64).reshape(-1, 2)
    if not np.isin(ends, ids).all():
        raise ValueError("an edge leads to a node that it does not hold")
    sources, targets = np.searchsorted(ids, ends).T
    features = as_csr(np.stack([np.frombuffer(nodes[node]["node_feature_1"], np.float32) for node in ids]))
    graph = graph_from_arrays(
        set_name(shards.files[0]),
        adjacency_from_edges(sources, targets, len(ids), weights if np.not_equal(weights, 1).any() else None),
        features,
        [_one_integer(nodes[node]["node_feature_2"]) for node in ids],
        ids=map(str, ids),
        made_up_ids=("",),
    )
    graph = replace(graph, class_names=graph.class_texts, reading=Reading())  # as its Planetoid files are read
    return _as_published(graph, features) if features.shape in PUBLISHED else graph


def _as_published(graph: Graph, features: sparse.csr_array) -> Graph:
    """Adds the public split, and undoes the row scaling. With no checksum stored, this is also where damage shows."""
    name, classes = PUBLISHED[features.shape]
    words = np.diff(features.indptr)
    is_scaled = np.allclose(features.data, 1 / np.repeat(words, words))
    if not is_scaled or graph.num_classes != classes or (graph.adjacency != graph.adjacency.T).nnz:
        raise ValueError(f"it has the size of {name} and other values, so it is damaged")
    train = TRAINING_NODES_PER_CLASS * classes
    nodes = np.arange(graph.num_nodes)
    split = Split(nodes[:train], nodes[train : train + VALIDATION_NODES], nodes[-TEST_NODES:])
    return replace(graph, name=name, features=features.sign(), splits=(split,))


def _fields(blob: bytes) -> Iterator[bytes]:
    """Each field follows its length."""
    start = 0
    while start < len(blob):
        end = start + 8 + int.from_bytes(blob[start : start + 8], "big")
        yield blob[start + 8 : end]
        start = end


def _one_integer(packed: bytes) -> int:
    """MindRecord packs integers as a count of 4 bytes, their widths, and each value in the fewest bytes."""
    if int.from_bytes(packed[:4], "big") != 1:
        raise ValueError("node_feature_2 is not one class for each node")
    return int.from_bytes(packed[5:], "little", signed=True)
