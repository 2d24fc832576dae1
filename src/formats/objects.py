"""Graphs that are already in memory: networkx, PyTorch Geometric, SciPy and NumPy."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import Graph
from .arrays import ONE_GRAPH, adjacency_from_edges, edge_table, graph_from_arrays, splits_from_masks
from .options import ATTRIBUTE_OPTIONS, COLUMN_ROLES, Options
from .restating import with_column_roles


def from_object(source: Any, options: Options) -> Graph:
    try:
        return _convert(source, options)
    except (TypeError, ValueError) as error:
        raise MindGCNError(f"Cannot make a graph of this {type(source).__name__}: {error}.") from error


def _convert(source: Any, options: Options) -> Graph:
    if isinstance(source, Graph):
        options.allow_only("a Graph", "time", "spellings", *COLUMN_ROLES)
        return with_column_roles(source, options)
    if isinstance(source, np.ndarray) or sparse.issparse(source):
        options.allow_only("an adjacency matrix", "unlabelled", "categories", arrays=True)
        if set(options.stated.categories) - {"label"}:
            raise MindGCNError(
                "Beside an adjacency matrix, features are numbers. For categories, give edges= and nodes=."
            )
        names = tuple(map(str, getattr(options.features, "columns", ())))
        return graph_from_arrays(
            "graph", source, options.features, options.labels, options=options, feature_names=names
        )
    if hasattr(source, "is_multigraph"):
        from .networks import from_networkx

        options.allow_only("a networkx graph", *ATTRIBUTE_OPTIONS)
        return from_networkx(source, str(source.name or "graph"), options)
    if hasattr(source, "edge_types"):
        raise MindGCNError(
            "A PyG graph with several kinds of node is read from its parts. Give load() edges={(kind, name, kind): "
            "edge_index.T, ...} and features={kind: x, ...} as NumPy arrays, and nodes={kind: table} with the label."
        )
    if getattr(source, "edge_index", None) is not None:
        options.allow_only("a PyG graph", "label", "weight", "unlabelled", "ignore")
        return with_column_roles(_from_pyg(source, options), options)
    if isinstance(source, list | tuple) and any(
        hasattr(each, "edge_index") or hasattr(each, "nodes") for each in source
    ):
        raise MindGCNError(f"This is a list of {len(source):,} graphs. {ONE_GRAPH}. Give one graph.")
    raise TypeError("give a name, a path, a networkx graph, a PyG Data or an adjacency matrix, or a table as edges=")


def _from_pyg(data: Any, options: Options) -> Graph:
    label, weight = options.for_labels().label, options.stated.weight
    for name in (*options.stated.names("label"), *options.stated.names("weight")):
        if getattr(data, name, None) is None:
            raise ValueError(f"it has no attribute {name!r}")

    def array(name: str) -> Any:
        return _to_numpy(getattr(data, name, None))

    edges, features, weights, *masks = map(
        array, ("edge_index", "x", weight or "edge_weight", "train_mask", "val_mask", "test_mask")
    )
    labels = {name: array(name) for name in label} if isinstance(label, tuple) else array(label or "y")
    count = int(data.num_nodes)
    if isinstance(labels, np.ndarray) and count != len(np.atleast_1d(labels)) == getattr(data, "num_graphs", 1):
        raise MindGCNError(f"These labels belong to whole graphs. {ONE_GRAPH}. Give a label for each node.")
    splits = splits_from_masks(*(mask.T for mask in masks)) if all(mask is not None for mask in masks) else ()
    partial = not splits and any(mask is not None for mask in masks)
    weights, table = None if weights is None else weights.ravel(), None
    with suppress(TypeError, ValueError):  # NumPy lacks some types of tensor, and no model needs this one
        table = (
            None if weight == "edge_attr" else edge_table("edge_attr", array("edge_attr"), edges[0], edges[1], weights)
        )
    return graph_from_arrays(
        "graph",
        adjacency_from_edges(edges[0], edges[1], count, weights),
        features,
        labels,
        options=options,
        splits=splits,
        edges=table,
        notes=("Left out its masks, since a split needs train_mask, val_mask and test_mask.",) if partial else (),
    )


def _to_numpy(tensor: Any) -> Any:
    if hasattr(tensor, "detach"):
        tensor = tensor.detach().cpu()
        return (tensor.to_dense() if hasattr(tensor, "to_dense") else tensor).numpy()
    return None if tensor is None else np.asarray(tensor)
