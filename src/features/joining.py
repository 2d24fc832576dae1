"""Putting the encoders' results together into one matrix."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from ..graph import Matrix, dense
from ..system.chunks import GrowingArray, row_chunks
from .lookup import CELLS_PER_CHUNK


def extended(features: Matrix, more: Matrix, is_sparse: bool) -> Matrix:
    chunks = (
        [features]
        if is_sparse and sparse.issparse(features)
        else (chunk for _, chunk in row_chunks(features, CELLS_PER_CHUNK))
    )
    return side_by_side([chunks, [more]], is_sparse)


def side_by_side(blocks: Sequence[Iterable[Matrix]], is_sparse: bool) -> Matrix:
    """Each block comes as chunks of rows."""
    if is_sparse:
        whole = [stacked([sparse.csr_array(chunk, dtype=np.float32) for chunk in block]) for block in blocks]
        joined = sparse.csr_array(sparse.hstack(whole, format="csr"))
        joined.sum_duplicates()
        joined.eliminate_zeros()
        return joined
    first, *others = blocks  # a large matrix stands first, and is never held whole
    beside = [stacked([*block]) for block in others]
    rows, top = GrowingArray(), 0
    for chunk in first:
        span = slice(top, top + chunk.shape[0])
        rows.append(np.hstack([dense(chunk), *(dense(block[span]) for block in beside)], dtype=np.float32))
        top = span.stop
    return rows.finish()


def stacked(chunks: Sequence[Matrix]) -> Matrix:
    if len(chunks) == 1:
        return chunks[0]
    return np.vstack(chunks) if isinstance(chunks[0], np.ndarray) else sparse.csr_array(sparse.vstack(chunks))
