"""Graphs that are already in memory: networkx, PyTorch Geometric, SciPy and NumPy."""

from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import Graph
from .arrays import adjacency_from_edges, graph_from_arrays, splits_from_masks
from .options import Options


def from_object(source: Any, options: Options) -> Graph:
    try:
        return _convert(source, options)
    except (TypeError, ValueError) as error:
        raise MindGCNError(f"Cannot make a graph of this {type(source).__name__}: {error}.") from error


def _convert(source: Any, options: Options) -> Graph:
    if isinstance(source, Graph):
        options.allow_only("a Graph")
        return source
    if isinstance(source, np.ndarray) or sparse.issparse(source):
        options.allow_only("an adjacency matrix", "label", "features")
        names = tuple(map(str, getattr(options.features, "columns", ())))
        return graph_from_arrays("graph", source, options.features, options.label, feature_names=names)
    if hasattr(source, "is_multigraph"):
        from .networks import from_networkx

        options.allow_only("a networkx graph", "label", "ignore", "weight")
        return from_networkx(source, str(source.name or "graph"), options.label, options.ignore, options.weight)
    if getattr(source, "edge_index", None) is not None:
        options.allow_only("a PyG graph", "label", "weight")
        return _from_pyg(source, options.label, options.weight)
    raise TypeError("give a name, a path, a networkx graph, a PyG Data or an adjacency matrix, or a table as edges=")


def _from_pyg(data: Any, label: str | None, weight: str | None) -> Graph:
    for name in filter(None, (label, weight)):
        if getattr(data, name, None) is None:
            raise ValueError(f"it has no attribute {name!r}")
    edges, features, labels, weights, *masks = (
        _to_numpy(getattr(data, name, None))
        for name in ("edge_index", "x", label or "y", weight or "edge_weight", "train_mask", "val_mask", "test_mask")
    )
    count = int(data.num_nodes)
    splits = splits_from_masks(*(mask.T for mask in masks)) if all(mask is not None for mask in masks) else ()
    partial = not splits and any(mask is not None for mask in masks)
    return graph_from_arrays(
        "graph",
        adjacency_from_edges(edges[0], edges[1], count, None if weights is None else weights.ravel()),
        features,
        labels,
        splits=splits,
        notes=("Left out its masks, since a split needs train_mask, val_mask and test_mask.",) if partial else (),
    )


def _to_numpy(tensor: Any) -> Any:
    if hasattr(tensor, "detach"):
        tensor = tensor.detach().cpu()
        return (tensor.to_dense() if hasattr(tensor, "to_dense") else tensor).numpy()
    return None if tensor is None else np.asarray(tensor)
