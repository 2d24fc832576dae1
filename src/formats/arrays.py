"""Turns the arrays that sources hold into the parts of a Graph."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from ..graph import UNLABELLED, Graph, Matrix, Split, numbered
from . import limits
from .labels import encode_labels


def graph_from_arrays(
    name: str,
    adjacency: Any,
    features: Any = None,
    labels: Any = None,
    *,
    ids: Any = None,
    class_names: Sequence[str] = (),
    **fields: Any,
) -> Graph:
    """Takes matrices of any type and layout. `fields` go to the Graph as they are."""
    if adjacency.ndim != 2 or adjacency.shape[0] != adjacency.shape[1]:
        raise ValueError(f"the adjacency has the shape {adjacency.shape}, and needs a row and a column for each node")
    if features is not None:
        features = as_features(features)
        limits.check_count(name, features.shape[1], limits.FEATURES, "features")
    if labels is not None:
        labels, class_names = labels_from_array(labels, class_names)
    return Graph(
        as_csr(adjacency),
        numbered(adjacency.shape[0]) if ids is None else np.array([str(node) for node in ids], dtype=object),
        features=features,
        labels=labels,
        class_names=tuple(class_names),
        name=name,
        **fields,
    )


def adjacency_from_edges(sources: Any, targets: Any, num_nodes: int, weights: Any = None) -> sparse.csr_array:
    """Repeated edges count once. If they have weights, these add up."""
    values = np.ones(len(sources), np.float32) if weights is None else np.asarray(weights, np.float32)
    for ends in map(np.asarray, (sources, targets)):
        if ends.size and (ends.dtype.kind not in "iu" or ends.min() < 0 or ends.max() >= num_nodes):
            raise ValueError(f"the edges must join nodes numbered from 0 to {num_nodes - 1}")
    if (values < 0).any():  # before a repeat of the edge hides it
        raise ValueError(f"edge number {np.argmax(values < 0) + 1} has a negative weight")
    adjacency = as_csr(sparse.coo_array((values, (sources, targets)), shape=(num_nodes, num_nodes)))
    if weights is None:
        adjacency.data[:] = 1
    return adjacency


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


def labels_from_array(values: Any, names: Sequence[str] = ()) -> tuple[np.ndarray, tuple[str, ...]]:
    """From class numbers (NaN or -1 for none), names, or a matrix of zeros and ones with a column per class."""
    if sparse.issparse(values):
        limits.check_count("The table of labels", values.shape[0] * values.shape[1], limits.LABEL_CELLS, "cells")
        values = as_csr(values).toarray()
    if isinstance(values, list | tuple) and not _is_numeric_table(values):
        return encode_labels(values)
    array = np.asarray(values)
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    if array.dtype.kind not in "biuf" or (array.dtype == bool and array.ndim == 1):
        return encode_labels(array)
    if array.ndim == 2:
        return _labels_from_columns(array), tuple(names) or class_numbers(array.shape[1])

    known = ~np.isnan(array)
    if not np.array_equal(np.unique(array[known]), [-1, 1]):  # the usual way to write two opposite classes
        known &= array != UNLABELLED
    if array.ndim != 1 or not np.isfinite(array[known]).all() or (array[known] % 1).any():
        raise ValueError("the labels must be classes, one for each node, and not measurements")
    labels = np.full(len(array), UNLABELLED, np.int32)
    if len(names):
        labels[known] = array[known]
        return labels, tuple(names)
    classes, labels[known] = np.unique(array[known], return_inverse=True)
    return labels, tuple(str(int(number)) for number in classes)


def _is_numeric_table(values: Sequence) -> bool:
    """Numbers, or equally long rows of zeros and ones. Other rows are lists of classes."""
    with suppress(ValueError):
        array = np.array(values)
        return array.dtype.kind in "biuf" and (array.ndim == 1 or bool(np.isin(array, (0, 1)).all()))
    return False


def _labels_from_columns(columns: np.ndarray) -> np.ndarray:
    unknown = (np.isnan(columns) | (columns == UNLABELLED)).any(axis=1)
    marked = columns == 1
    if not (marked | (columns == 0))[~unknown].all():
        raise ValueError("labels with a column for each class must be zeros and ones")
    if marked.sum(axis=1).max() <= 1:
        return np.where(marked.any(axis=1), marked.argmax(axis=1), UNLABELLED).astype(np.int32)
    return np.where(unknown[:, None], np.int8(UNLABELLED), marked)


def splits_from_masks(train: np.ndarray, val: np.ndarray, test: np.ndarray) -> tuple[Split, ...]:
    """Each mask is (N,), or (K, N) for K splits."""
    masks = np.broadcast_arrays(*np.atleast_2d(train, val, test))
    return tuple(Split(*map(np.flatnonzero, parts)) for parts in zip(*masks, strict=True))


def class_numbers(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))
