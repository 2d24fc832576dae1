"""NumPy archives with the keys of gnn-benchmark (Shchur et al. 2018) or heterophilous-graphs (Platonov et al. 2023)."""

import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import Graph
from . import limits
from .arrays import adjacency_from_edges, edge_table, graph_from_arrays, splits_from_masks
from .options import Options

MASKS = ("train_masks", "val_masks", "test_masks")
ESSENTIAL = ("adj", "attr_matrix", "attr_data", "labels", "edges", "node_features", "node_labels", *MASKS)


def read(path: Path, options: Options) -> Graph:
    arrays, pickled = read_arrays(path)
    if essential := [key for key in pickled if key.startswith(ESSENTIAL)]:
        raise MindGCNError(f"{path} holds {essential[0]} as a pickle, which is never loaded. Save it as a plain array.")
    notes = (f"Left out {', '.join(pickled)}: pickles are never loaded.",) if pickled else ()

    if "edges" in arrays:
        edges, features, labels = arrays["edges"], arrays.get("node_features"), arrays.get("node_labels")
        sources, targets = edges.T if edges.shape[1] == 2 else edges
        per_node = [len(part) for part in (features, labels) if part is not None]
        count = per_node[0] if per_node else int(edges.max()) + 1
        limits.check_nodes(path, count, sum(array.size for array in arrays.values()))
        splits = splits_from_masks(*(arrays[key] for key in MASKS)) if MASKS[0] in arrays else ()
        adjacency = adjacency_from_edges(sources, targets, count)
        table = edge_table("edge_features", arrays.get("edge_features"), sources, targets)
        return graph_from_arrays(
            path.stem, adjacency, features, labels, options=options, splits=splits, notes=notes, edges=table
        )

    if (adjacency := _matrix(arrays, "adj")) is None:
        raise MindGCNError(
            f"{path} holds no graph, only {', '.join(list(arrays)[:12]) or 'nothing'}. "
            "It needs `edges`, or adj_data, adj_indices, adj_indptr and adj_shape."
        )
    texts = {key: array.astype(str).tolist() for key, array in arrays.items() if key.endswith("_names") and array.ndim}
    names_are_numbers = "node_names" in texts and arrays["node_names"].dtype.kind in "iu"
    return graph_from_arrays(
        path.stem,
        adjacency,
        _matrix(arrays, "attr"),
        _matrix(arrays, "labels"),
        options=options,
        ids=arrays["node_names"] if names_are_numbers else texts.get("node_names"),
        class_names=texts.get("class_names", ()),
        feature_names=tuple(texts.get("attr_names", ())),
        notes=notes,
    )


def read_arrays(path: Path) -> tuple[dict[str, np.ndarray], list[str]]:
    """The plain arrays, and the names of those that are pickled."""
    arrays, pickled = {}, []
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        limits.check_unpacked(path, path.stat().st_size, sum(member.file_size for member in members))
        for member in members:
            key = member.filename.removesuffix(".npy")
            with archive.open(member) as stream:
                major, _ = np.lib.format.read_magic(stream)
                read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
                shape, _, dtype = read_header(stream)
                if dtype.hasobject:
                    pickled.append(key)
                    continue
                if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
                    raise ValueError(f"{key} declares the shape {shape}, which is more than it holds")
                stream.seek(0)
                arrays[key] = np.lib.format.read_array(stream, allow_pickle=False)
    return arrays, pickled


def _matrix(arrays: dict[str, np.ndarray], name: str) -> Any:
    for prefix in (f"{name}_", f"{name}_matrix.", f"{name}."):
        if f"{prefix}data" in arrays:
            data, indices, indptr, shape = (arrays[prefix + part] for part in ("data", "indices", "indptr", "shape"))
            return sparse.csr_array((data, indices, indptr), shape=tuple(shape.tolist()))
    return arrays.get(f"{name}_matrix", arrays.get(name))
