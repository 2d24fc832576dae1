"""The readout from the vectors of two nodes to the pair's outputs.

A step's tensors come from sampler.py. Its pairs are some edges, followed by the others, which are not edges.
"""

from itertools import pairwise

import numpy as np

from ....framework import Tensor, ms, nn, ops
from ....ops.sums import row_sums, scaled_rows
from ...readout import Readout
from .cosines import TINY

HIDDEN = 64
TEMPERATURE = 0.15
PLACES = ("starts", "ends", "other_starts", "other_ends", "rival_starts", "rival_ends")
TRACED_PAIRS = 3


class PairReadout(Readout):
    """Two hidden layers on a pair's features and the cosine of its vectors.

    It adds a contrastive loss, which draws the vectors of an edge's ends together.
    """

    def __init__(self, width: int, output_dim: int) -> None:
        ends = np.zeros(TRACED_PAIRS, np.int32)
        super().__init__(sources=ends, targets=ends, pair_features=np.ones((TRACED_PAIRS, width), np.float32))
        shapes = list(pairwise((width, HIDDEN, HIDDEN, output_dim)))
        self.weights = ms.ParameterTuple([_zeros(f"scorer.{at}.weight", shape) for at, shape in enumerate(shapes)])
        self.biases = ms.ParameterTuple([_zeros(f"scorer.{at}.bias", shape[1:]) for at, shape in enumerate(shapes)])
        self.matmul, self.similarities = ops.MatMul(), ops.MatMul(transpose_b=True)
        self.rows, self.beside, self.below = _Rows(), _Joined(1), _Joined(0)
        self.is_last = Tensor(np.eye(1, width, width - 1, np.float32))

    def construct(self, vectors: Tensor, step: dict) -> tuple[Tensor, Tensor]:
        places = tuple([step[name] for name in PLACES])
        starts, ends, other_starts, other_ends, rival_starts, rival_ends = self.rows(_unit_rows(vectors), places)
        cosines, others = row_sums(starts * ends), row_sums(other_starts * other_ends)
        outputs = self.layers(self.beside(step["inputs"], self.below(cosines, others) * step["vector_scale"]))
        contrast = self.contrast(starts, cosines, rival_ends) + self.contrast(ends, cosines, rival_starts)
        return outputs, ops.sum(ops.sum(contrast) * step["edge_weight"])

    def exported(self, vectors: Tensor, sources: Tensor, targets: Tensor, pair_features: Tensor) -> Tensor:
        """The last feature is the factor on the cosine. It uses only operators that ONNX export has."""
        unit = vectors / ops.sqrt(ops.ReduceSum(True)(vectors * vectors, 1) + TINY)
        cosines = ops.ReduceSum(True)(ops.gather(unit, sources, 0) * ops.gather(unit, targets, 0), 1)
        return self.layers(pair_features * ((cosines - 1) * self.is_last + 1))

    def layers(self, h: Tensor) -> Tensor:
        for layer in range(3):
            h = ops.bias_add(self.matmul(ops.relu(h) if layer else h, self.weights[layer]), self.biases[layer])
        return h

    def contrast(self, vectors: Tensor, cosines: Tensor, rivals: Tensor) -> Tensor:
        """The cross-entropy of picking each vector's partner among the rivals. Cosines are too small to overflow."""
        partner = cosines * (1 / TEMPERATURE)
        others = row_sums(ops.exp(self.similarities(vectors, rivals * (1 / TEMPERATURE))))
        return ops.log(ops.exp(partner) + others) - partner


class _Joined(nn.Cell):
    """Two matrices as one. MindSpore's own gradient for that needs an operator that it does not list for all cards."""

    def __init__(self, axis: int) -> None:
        super().__init__()
        self.axis = axis

    def construct(self, first: Tensor, second: Tensor) -> Tensor:
        return ops.concat([first, second], self.axis)

    def bprop(self, first: Tensor, second: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        corner = (0, first.shape[1]) if self.axis else (first.shape[0], 0)
        return ops.slice(gradient, (0, 0), first.shape), ops.slice(gradient, corner, second.shape)


class _Rows(nn.Cell):
    """Lists of a matrix's rows. MindSpore's own gradient would fill a whole matrix for each, and then add those."""

    def construct(self, matrix: Tensor, lists: tuple) -> tuple:
        return tuple([ops.gather(matrix, rows, 0) for rows in lists])

    def bprop(self, matrix: Tensor, lists: tuple, _out: tuple, gradients: tuple) -> tuple:
        total = ops.unsorted_segment_sum(ops.concat(gradients), ops.concat(lists), matrix.shape[0])
        return total, tuple([ops.zeros_like(rows) for rows in lists])


def _unit_rows(matrix: Tensor) -> Tensor:
    """A row of zeros has no direction and gets no gradient. Its own, a million times the usual, would overflow fp16."""
    squares = row_sums(matrix * matrix)
    return scaled_rows(matrix, ops.rsqrt(squares + TINY) * (squares > TINY).astype(ms.float32))


def _zeros(name: str, shape: tuple[int, ...]) -> ms.Parameter:
    """The trainer draws the weights, and a saved model loads them."""
    return ms.Parameter(np.zeros(shape, np.float32), name)
