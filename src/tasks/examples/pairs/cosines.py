"""The cosine of two rows of a matrix, for many pairs of rows, without a copy of any."""

import math

import numpy as np

from ....graph import Matrix
from ....ops.cpu.compiling import kernel

TINY = 1e-12  # a row of zeros has a cosine of 0 with every other


def cosines(matrix: Matrix, pairs: np.ndarray) -> np.ndarray:
    pairs = np.ascontiguousarray(pairs, np.int32)
    if isinstance(matrix, np.ndarray):
        return _of_dense(matrix, pairs)
    return _of_sparse(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1], pairs)


@kernel
def _of_dense(matrix: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    result = np.empty(len(pairs), np.float32)
    for pair in range(len(pairs)):
        left, right = matrix[pairs[pair, 0]], matrix[pairs[pair, 1]]
        product = left_square = right_square = np.float32(0)
        for column in range(len(left)):
            product += left[column] * right[column]
            left_square += left[column] * left[column]
            right_square += right[column] * right[column]
        result[pair] = product / math.sqrt((left_square + TINY) * (right_square + TINY))
    return result


@kernel
def _of_sparse(
    offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int, pairs: np.ndarray
) -> np.ndarray:
    """The left row is spread out in `full`, which is several times faster than merging two lists of columns."""
    result, full = np.empty(len(pairs), np.float32), np.zeros(width, np.float32)
    held, left_square = range(np.uint64(0), np.uint64(0)), TINY
    for pair in range(len(pairs)):
        left, right = pairs[pair, 0], pairs[pair, 1]
        if not pair or left != pairs[pair - 1, 0]:
            for entry in held:
                full[np.uint32(columns[entry])] = 0
            held, left_square = range(np.uint64(offsets[left]), np.uint64(offsets[left + 1])), TINY
            for entry in held:
                full[np.uint32(columns[entry])] = values[entry]
                left_square += values[entry] * values[entry]
        product, right_square = 0.0, TINY
        for entry in range(np.uint64(offsets[right]), np.uint64(offsets[right + 1])):
            product += values[entry] * full[np.uint32(columns[entry])]
            right_square += values[entry] * values[entry]
        result[pair] = product / math.sqrt(left_square * right_square)
    return result
