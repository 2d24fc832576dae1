"""The scorer of pairs, and the loss and statistics that train it together with the GCN.

A step's targets come from sampler.py. Its pairs are some edges, followed by the others, which are not edges.
"""

from itertools import pairwise

import numpy as np

from ...framework import Tensor, ms, nn, ops
from ...ops.sums import row_sums, scaled_rows
from ..objectives import LabelLoss, binned
from .cosines import TINY

HIDDEN = 64
TEMPERATURE = 0.15
PAIRED, RIVALS = ("starts", "ends", "other_starts", "other_ends"), ("rival_starts", "rival_ends")


class PairScorer(nn.Cell):
    """Two hidden layers, from a pair's inputs and the cosine of its vectors to its score, (P, 1)."""

    def __init__(self, width: int) -> None:
        super().__init__(auto_prefix=False)
        shapes = list(pairwise((width, HIDDEN, HIDDEN, 1)))
        self.weights = ms.ParameterTuple([_zeros(f"scorer.{at}.weight", shape) for at, shape in enumerate(shapes)])
        self.biases = ms.ParameterTuple([_zeros(f"scorer.{at}.bias", shape[1:]) for at, shape in enumerate(shapes)])
        self.matmul, self.beside, self.below = ops.MatMul(), _Joined(1), _Joined(0)

    def construct(self, inputs: Tensor, cosines: Tensor) -> Tensor:
        h = self.beside(inputs, cosines)
        for layer in range(3):
            h = ops.bias_add(self.matmul(ops.relu(h) if layer else h, self.weights[layer]), self.biases[layer])
        return h


class LinkLoss(nn.Cell):
    """The scorer's cross-entropy, plus a contrastive loss that draws the vectors of an edge's ends together."""

    def __init__(self, scorer: PairScorer) -> None:
        super().__init__(auto_prefix=False)
        self.scorer, self.cross_entropy, self.similarities = scorer, LabelLoss(), ops.MatMul(transpose_b=True)
        self.rows = _Rows()

    def construct(self, outputs: Tensor, targets: dict) -> Tensor:
        *paired, rival_starts, rival_ends = self.rows(_unit_rows(outputs), *[targets[name] for name in PAIRED + RIVALS])
        scores, cosines = _scored(self.scorer, paired, targets)
        contrast = self.contrast(paired[0], cosines, rival_ends) + self.contrast(paired[1], cosines, rival_starts)
        return self.cross_entropy(scores, targets["signed"]) + ops.sum(ops.sum(contrast) * targets["edge_weight"])

    def contrast(self, vectors: Tensor, cosines: Tensor, rivals: Tensor) -> Tensor:
        """The cross-entropy of picking each vector's partner among the rivals. Cosines are too small to overflow."""
        partner = cosines * (1 / TEMPERATURE)
        others = row_sums(ops.exp(self.similarities(vectors, rivals * (1 / TEMPERATURE))))
        return ops.log(ops.exp(partner) + others) - partner


class ScoreHistogram(nn.Cell):
    """The shares of the non-edges and of the edges in bins of their scores."""

    def __init__(self, scorer: PairScorer) -> None:
        super().__init__(auto_prefix=False)
        self.scorer = scorer

    def construct(self, outputs: Tensor, targets: dict) -> Tensor:
        vectors = _unit_rows(outputs)
        paired = [ops.gather(vectors, targets[name], 0) for name in PAIRED]
        return binned(_scored(self.scorer, paired, targets)[0].reshape(-1), targets["by_label"])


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
    """Six lists of a matrix's rows. MindSpore's own gradient would fill a whole matrix for each, and then add those."""

    def construct(self, matrix: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor, e: Tensor, f: Tensor) -> tuple:
        return tuple([ops.gather(matrix, rows, 0) for rows in (a, b, c, d, e, f)])

    def bprop(
        self,
        matrix: Tensor,
        a: Tensor,
        b: Tensor,
        c: Tensor,
        d: Tensor,
        e: Tensor,
        f: Tensor,
        _out: tuple,
        gradients: tuple,
    ) -> tuple:
        lists = a, b, c, d, e, f
        total = ops.unsorted_segment_sum(ops.concat(gradients), ops.concat(lists), matrix.shape[0])
        return total, *[ops.zeros_like(rows) for rows in lists]


def _scored(scorer: PairScorer, paired: list[Tensor], targets: dict) -> tuple[Tensor, Tensor]:
    """The scores of all pairs, and the cosines of the edges alone, from the vectors of PAIRED."""
    cosines, others = row_sums(paired[0] * paired[1]), row_sums(paired[2] * paired[3])
    return scorer(targets["inputs"], scorer.below(cosines, others) * targets["vector_scale"]), cosines


def _unit_rows(matrix: Tensor) -> Tensor:
    """A row of zeros has no direction and gets no gradient. Its own, a million times the usual, would overflow fp16."""
    squares = row_sums(matrix * matrix)
    return scaled_rows(matrix, ops.rsqrt(squares + TINY) * (squares > TINY).astype(ms.float32))


def _zeros(name: str, shape: tuple[int, ...]) -> ms.Parameter:
    """The trainer draws the weights, and a saved model loads them."""
    return ms.Parameter(np.zeros(shape, np.float32), name)
