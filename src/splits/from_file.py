"""A split from --split_file: a table of ids and parts, or an .npz of indices or masks."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..formats.damage import reading
from ..formats.npz import read_arrays
from ..formats.parts import PART_OF, SPELLINGS
from ..graph import Graph, Reading, Split


def read_split(path: Any, graph: Graph) -> tuple[Split, ...]:
    """From a path or a data frame. With several kinds of node, it speaks of the labelled kind alone."""
    if graph.kinds is None:
        return _read(path, graph)
    if (kind := graph.kinds.labelled) is None:
        raise MindGCNError(f"{graph.name}: a split names nodes of the kind that has the label. Add --label COLUMN.")
    nodes = graph.kinds.nodes(kind)
    column = next((name.partition(".")[2] for name in graph.reading.kind_ids if name.startswith(f"{kind}.")), kind)
    alone = Graph(sparse.csr_array((len(nodes),) * 2), graph.ids[nodes], name=graph.name, reading=Reading(id=column))
    return tuple(Split(*(nodes[part] for part in split.parts().values())) for split in _read(path, alone, kind))


def _read(path: Any, graph: Graph, kind: str | None = None) -> tuple[Split, ...]:
    if not isinstance(path, str | Path) or Path(path).suffix.lower() != ".npz":
        from .from_table import read_split_table  # an .npz does not need the table library

        name = path if isinstance(path, str | Path) else "the table of split"
        return tuple(_checked(split, name, graph) for split in read_split_table(path, graph, kind))
    with reading(path, "a split"):
        arrays, _ = read_arrays(Path(path).expanduser())
        key_of = {PART_OF[word]: key for key in arrays for word in key.lower().split("_") if word in PART_OF}
        if "train" not in key_of:
            raise MindGCNError(f"{path} has no array of numbers named train. Save train, valid and test in it.")
        parts = {part: _node_lists(arrays[key], f"{path}: {key}", graph) for part, key in key_of.items()}
    count = max(map(len, parts.values()))
    if any(len(lists) not in (1, count) for lists in parts.values()):
        raise MindGCNError(f"{path} holds different numbers of train, valid and test sets. Save as many of each.")
    none = [np.zeros(0, np.int64)]
    lists = [parts.get(part, none) for part in SPELLINGS]
    return tuple(_checked(Split(*(part[k % len(part)] for part in lists)), path, graph) for k in range(count))


def _node_lists(values: np.ndarray, name: str, graph: Graph) -> list[np.ndarray]:
    """The nodes of each split in one array."""
    nodes = graph.num_nodes
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or (values % 1 != 0).any():
        raise MindGCNError(f"{name} must hold node positions or masks. Save it as whole numbers or booleans.")
    if values.dtype == bool or (nodes in values.shape and nodes > 2 and np.isin(values, (0, 1)).all()):
        masks = np.atleast_2d(values if values.shape[-1] == nodes else values.T)
        if masks.shape[1] != nodes:
            raise MindGCNError(f"{name} has shape {values.shape}, for {nodes:,} nodes. Use this graph's own split.")
        return [np.flatnonzero(mask) for mask in masks]
    if values.size and not 0 <= values.min() <= values.max() < nodes:
        raise MindGCNError(f"{name} names nodes beyond the {nodes:,} there are. Use this graph's own split.")
    as_ids = {str(int(value)): int(value) for value in np.unique(values)}
    place_of = {node: place for place, node in enumerate(graph.id_texts.tolist()) if node in as_ids}
    if len(place_of) == len(as_ids) and set(place_of.values()) != set(as_ids.values()):
        raise MindGCNError(
            f"{name} may hold the positions of nodes or their ids, which differ in this graph. "
            "Save the split as masks, or as a table of ids and parts."
        )
    return [np.unique(row).astype(np.int64) for row in np.atleast_2d(values.T if values.shape[1:] == (1,) else values)]


def _checked(split: Split, name: object, graph: Graph) -> Split:
    twice = np.flatnonzero(np.bincount(np.concatenate(list(split.parts().values()))) > 1)
    if twice.size:
        raise MindGCNError(
            f"{name}: node {graph.id_texts[twice[0]]!r} is in two parts. Put it in one of train, val and test."
        )
    return split
