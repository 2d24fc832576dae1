"""Turns the arrays that sources hold into the parts of a Graph."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import UNLABELLED, EdgeTable, Graph, Matrix, Reading, Split, as_scalar, merged
from . import limits
from .label_columns import encode_each
from .labels import EncodedLabels, encode_labels, from_marks
from .names import MULTI_LABEL
from .options import Options

ONE_GRAPH = "mindgcn predicts the nodes within one graph, and does not classify whole graphs"


def graph_from_arrays(
    name: str,
    adjacency: Any,
    features: Any = None,
    labels: Any = None,
    *,
    options: Options | None = None,
    ids: Any = None,
    class_names: Sequence[str] = (),
    **fields: Any,
) -> Graph:
    """Takes matrices of any type and layout. Several targets are a dict of `labels`. `fields` go to the Graph."""
    if adjacency.ndim == 3 and adjacency.shape[1] == adjacency.shape[2]:
        raise MindGCNError(f"{name} holds {len(adjacency):,} adjacency matrices. {ONE_GRAPH}.")
    if adjacency.ndim != 2 or adjacency.shape[0] != adjacency.shape[1]:
        raise ValueError(f"the adjacency has the shape {adjacency.shape}, and needs a row and a column for each node")
    if features is not None:
        features = as_features(features)
        limits.check_count(name, features.shape[1], limits.FEATURES, "features")
    options, count = options or Options(), adjacency.shape[0]
    columns = {
        key: partial(_labels_from_array, values, class_names, f"{name}: the array of {key or 'labels'}")
        for key, values in (labels if isinstance(labels, dict) else {"": labels}).items()
        if values is not None
    }
    if encoded := encode_each(columns, count, options.for_labels(), options):
        if len(encoded.values) == 1 < count:
            raise MindGCNError(f"{name} has one label for the whole graph. {ONE_GRAPH}. Give a label for each node.")
        fields |= encoded.as_fields()
    fields.setdefault("made_up_ids", ("",) if ids is None else ())
    ids = np.arange(count) if ids is None else as_ids(ids)
    return Graph(as_csr(adjacency), ids, features=features, name=name, **fields)


def as_ids(nodes: Iterable[Any]) -> np.ndarray:
    """An array of numbers if all ids are numbers of one type, and otherwise an array of objects."""
    ids = list(map(as_scalar, nodes))
    types = set(map(type, ids))
    if types in ({int}, {float}, {bool}):
        with suppress(OverflowError):
            return np.array(ids, types.pop())
    return np.array(ids, dtype=object)


def adjacency_from_edges(sources: Any, targets: Any, num_nodes: int, weights: Any = None) -> sparse.csr_array:
    """Repeated edges count once. If they have weights, these add up."""
    values = None if weights is None else np.asarray(weights, np.float32)
    for ends in map(np.asarray, (sources, targets)):
        if ends.size and (ends.dtype.kind not in "iu" or ends.min() < 0 or ends.max() >= num_nodes):
            raise ValueError(f"the edges must join nodes numbered from 0 to {num_nodes - 1}")
    if values is not None and (values < 0).any():  # before a repeat of the edge hides it
        raise ValueError(f"edge number {np.argmax(values < 0) + 1} has a negative weight")
    return as_csr(merged(sources, targets, values, (num_nodes, num_nodes)))


def edge_table(name: str, features: Any, sources: Any, targets: Any, weights: Any = None) -> EdgeTable | None:
    """For the edges of `adjacency_from_edges`. None unless `features` has a number, or a row of them, for each."""
    if features is None or features.dtype.kind not in "biuf" or features.shape[:1] != (len(sources),):
        return None
    if not 0 < features.size <= limits.EDGE_CELLS:
        return None
    values = np.array(features.reshape(len(sources), -1).T, float, order="C")
    names = [name] if features.ndim == 1 else [f"{name}[{place}]" for place in range(len(values))]
    ends, weights = np.column_stack([sources, targets]), None if weights is None else np.array(weights, np.float32)
    return EdgeTable(ends.astype(np.int32), weights=weights, columns=dict(zip(names, values, strict=True)))


def as_csr(matrix: Any) -> sparse.csr_array:
    """float32, with sorted entries, none repeated and none zero, and 32-bit indices where they fit."""
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # SciPy's conversions trust the indices
    result = sparse.csr_array(matrix, dtype=np.float32)
    if not (result.has_canonical_format and result.data.all()):
        result = result.copy()  # it may share its arrays with the caller's matrix
        result.sum_duplicates()
        result.eliminate_zeros()
    if max(result.nnz, *result.shape) < 2**31:
        result.indices = result.indices.astype(np.int32, copy=False)
        result.indptr = result.indptr.astype(np.int32, copy=False)
    return result


def as_features(values: Any) -> Matrix:
    if sparse.issparse(values):
        return as_csr(values)
    dense = np.ascontiguousarray(values, np.float32)
    return dense[:, None] if dense.ndim == 1 else dense


def _labels_from_array(values: Any, names: Sequence[str], where: str, reading: Reading, *, ask: bool) -> EncodedLabels:
    """From class numbers (NaN or -1 for none), names, or a matrix of zeros and ones with a column per class."""
    if sparse.issparse(values):
        limits.check_count("The table of labels", values.shape[0] * values.shape[1], limits.LABEL_CELLS, "cells")
        values = as_csr(values).toarray()
    if isinstance(values, list | tuple) and not _is_numeric_table(values):
        return encode_labels(values, where, reading, ask=ask, class_numbers=True)
    array = np.atleast_1d(values)
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    if array.ndim > 2:
        raise ValueError(f"the labels have the shape {array.shape}, and need one value or one row for each node")
    is_numeric = array.dtype.kind in "biuf"
    if is_numeric and array.ndim == 2:
        encoded = from_marks(array, reading, where)
        return replace(encoded, class_names=tuple(names) or encoded.class_names)
    if is_numeric and len(names) and not reading.unlabelled:
        if (array[~np.isnan(array)] % 1).any():
            raise ValueError("the labels must be whole numbers that count through the class names")
        return EncodedLabels(
            np.nan_to_num(array, nan=UNLABELLED).astype(np.int32), tuple(names), Reading(task="classes")
        )
    if len(names):
        reading = replace(reading, task=MULTI_LABEL if reading.task == MULTI_LABEL else "classes")
    encoded = encode_labels(array, where, reading, ask=ask, class_numbers=is_numeric)
    if is_numeric and len(names):
        return replace(encoded, class_names=tuple(names[int(number)] for number in encoded.class_names))
    return encoded


def _is_numeric_table(values: Sequence) -> bool:
    """Numbers, or equally long rows of zeros and ones. Other rows are lists of classes."""
    with suppress(ValueError):
        array = np.array(values)
        return array.dtype.kind in "biuf" and (array.ndim == 1 or bool(np.isin(array, (0, 1)).all()))
    return False


def splits_from_masks(train: np.ndarray, val: np.ndarray, test: np.ndarray) -> tuple[Split, ...]:
    """Each mask is (N,), or (K, N) for K splits."""
    masks = np.broadcast_arrays(*np.atleast_2d(train, val, test))
    return tuple(Split(*map(np.flatnonzero, parts)) for parts in zip(*masks, strict=True))
