"""Turns the arrays that sources hold into the parts of a Graph."""

from typing import Any

import numpy as np
from scipy import sparse

from ..graph import Matrix


def adjacency_from_edges(sources: Any, targets: Any, num_nodes: int, weights: Any = None) -> sparse.csr_array:
    """Repeated edges count once. If they have weights, these add up."""
    values = np.ones(len(sources), np.float32) if weights is None else np.asarray(weights, np.float32)
    adjacency = as_csr(sparse.coo_array((values, (sources, targets)), shape=(num_nodes, num_nodes)))
    if weights is None:
        adjacency.data[:] = 1
    return adjacency


def as_csr(matrix: Any) -> sparse.csr_array:
    """A float32 copy, with sorted entries, none repeated and none zero, and 32-bit indices where they fit."""
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # SciPy's conversions trust the indices
    result = sparse.csr_array(matrix, dtype=np.float32, copy=True)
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


def class_numbers(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))
