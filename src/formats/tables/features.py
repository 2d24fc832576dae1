"""Features that come as a matrix or as JSON lists of indices, and the lining up of any rows with the nodes."""

import json
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from ...errors import MindGCNError
from ...graph import Matrix
from ...system.chunks import GrowingArray
from .. import limits
from ..arrays import as_csr, as_features
from ..damage import reading
from ..keys import is_frame, is_path
from ..npz import read_arrays
from .files import CHUNK_CELLS
from .ids import as_ids


def is_feature_table(source: Any) -> bool:
    if is_path(source):
        return Path(source).suffix.lower() not in (".npy", ".npz", ".json")
    return is_frame(source)


def read_matrix(source: Any) -> tuple[Matrix, tuple[str, ...], pl.Series | None]:
    """The matrix, its column names, and the id of each row if the source gives it."""
    with reading(source if is_path(source) else "the features", "features"):
        if not is_path(source):
            return as_features(source), (), None
        path = Path(source).expanduser()
        if path.suffix.lower() == ".json":
            return _index_lists(path)
        if path.suffix.lower() == ".npy":
            return as_features(np.load(path, mmap_mode="r")), (), None
        arrays, pickled = read_arrays(path)
        if pickled:
            raise ValueError(f"{pickled[0]} is a pickle, which is never loaded")
        if len(arrays) == 1:
            return as_features(*arrays.values()), (), None
        matrix = sparse.load_npz(path)
        limits.check_nodes(path, matrix.shape[0], matrix.nnz)
        limits.check_count(path, matrix.shape[1], limits.FEATURES, "features")
        return as_csr(matrix), (), None


def in_node_order(values: Any, row_of_node: np.ndarray) -> Any:
    """The rows of a column or matrix, one for each node, and blank where the row is -1."""
    if np.array_equal(row_of_node, np.arange(values.shape[0])):
        return values
    if sparse.issparse(values):
        blank_row = sparse.csr_array((1, values.shape[1]), dtype=np.float32)
        return as_csr(sparse.vstack([values, blank_row], format="csr")[row_of_node])
    ordered = GrowingArray()
    step = len(row_of_node) if values.ndim == 1 else max(1, CHUNK_CELLS // values.shape[1])
    for top in range(0, len(row_of_node), step):
        rows = row_of_node[top : top + step]
        chunk = values[rows]
        chunk[rows < 0] = "" if values.dtype == object else np.nan
        if values.ndim == 1:
            return chunk
        ordered.append(chunk)
    return ordered.finish()


def _index_lists(path: Path) -> tuple[Matrix, tuple[str, ...], pl.Series | None]:
    content = json.loads(path.read_bytes())
    lists = list(content.values()) if isinstance(content, dict) else content
    if not isinstance(lists, list) or not all(isinstance(indices, list) for indices in lists):
        raise MindGCNError(f'{path} must give each node a list of feature indices, as in {{"0007": [3, 15]}}.')
    indices = np.array(list(chain.from_iterable(lists)))
    if indices.dtype.kind != "i" or indices.ndim != 1 or indices.min() < 0:
        raise MindGCNError(f"{path} must list feature indices, which are whole numbers from 0. Give values as a table.")
    width = int(indices.max()) + 1
    limits.check_count(path, width, limits.FEATURES, "features")
    starts = np.cumsum([0, *map(len, lists)])
    matrix = as_csr(sparse.csr_array((np.ones(len(indices), np.float32), indices, starts), (len(lists), width)))
    matrix.data[:] = 1
    ids = as_ids(pl.Series(list(content))) if isinstance(content, dict) else None
    return matrix, tuple(f"feature {index}" for index in range(width)), ids
