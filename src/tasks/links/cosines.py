"""The cosine of two rows of a matrix, for many pairs of rows, without a copy of any."""

import math

import numpy as np

from ...graph import Matrix
from ...ops.cpu.compiling import kernel

TINY = 1e-12  # a row of zeros has a cosine of 0 with every other


def cosines(matrix: Matrix, pairs: np.ndarray) -> np.ndarray:
    pairs = np.ascontiguousarray(pairs, np.int32)
    if isinstance(matrix, np.ndarray):
        return _of_dense(matrix, pairs)
    matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    return _of_sparse(matrix.indptr, matrix.indices, matrix.data, pairs)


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
def _of_sparse(offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    result = np.empty(len(pairs), np.float32)
    for pair in range(len(pairs)):
        left, right = pairs[pair, 0], pairs[pair, 1]
        product, left_square, right_square, at_right = 0.0, TINY, TINY, offsets[right]
        for entry in range(offsets[right], offsets[right + 1]):
            right_square += values[entry] * values[entry]
        for entry in range(offsets[left], offsets[left + 1]):
            left_square += values[entry] * values[entry]
            while at_right < offsets[right + 1] and columns[at_right] < columns[entry]:
                at_right += 1
            if at_right < offsets[right + 1] and columns[at_right] == columns[entry]:
                product += values[entry] * values[at_right]
        result[pair] = product / math.sqrt(left_square * right_square)
    return result
