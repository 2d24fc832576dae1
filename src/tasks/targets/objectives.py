"""The targets' losses and statistics as MindSpore Cells, beside the two in metrics.py. Each takes (outputs, targets).

They stand apart from their targets, so that describing a graph does not load MindSpore.
"""

import numpy as np

from ...framework import Tensor, ms, nn, ops
from ...metrics import Accuracy, Loss
from ...ops.product import as_tensor
from ...ops.turns import exclusive

BINS = 1024
CELLS_AT_ONCE = 1 << 22


class ClassCounts(nn.Cell):
    """The accuracy, then per class the shares of nodes rightly given it, given it at all, and that have it."""

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        is_top = ops.expand_dims(ops.argmax(logits, 1), 1) == ops.arange(logits.shape[1])
        given = is_top.astype(ms.float32)
        hits, weights = ops.sum(given * targets, 0), ops.sum(targets, 1, True)
        return ops.concat([ops.sum(hits, 0, True), hits, ops.sum(given * weights, 0), ops.sum(targets, 0)])


class MarginHistogram(nn.Cell):
    """The accuracy, then each of two classes' share of the nodes in bins of the lead that the class `rare` has.

    A ranking cannot be added up over batches and workers, and a histogram fine enough to stand for it can.
    """

    def __init__(self, rare: int) -> None:
        super().__init__()
        self.accuracy, self.lead = Accuracy(), Tensor([[1.0 - 2 * rare], [2.0 * rare - 1]], ms.float32)

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        margins = ops.matmul(logits, self.lead).reshape(-1)
        return ops.concat([self.accuracy(logits, targets).reshape(1), binned(margins, targets)])


class ScoreHistogram(nn.Cell):
    """The shares of the false and of the true examples in bins of their scores."""

    def construct(self, scores: Tensor, targets: Tensor) -> Tensor:
        return binned(scores.reshape(-1), ops.relu(ops.concat([-targets, targets], 1)))


def binned(margins: Tensor, weights: Tensor) -> Tensor:
    """The sums of the rows of `weights` in BINS rising bins of their margins, flattened."""
    return ops.unsorted_segment_sum(weights, bin_of(margins), BINS).reshape(-1)


def bin_of(margins: Tensor) -> Tensor:
    return ops.clamp(((margins / (ops.abs(margins) + 4) + 1) * (BINS / 2)).astype(ms.int32), 0, BINS - 1)


class BinaryLoss(Loss):
    """The cross-entropy of each output on its own. Targets are an example's weight, negative where the answer is no."""

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        margins = logits * ops.sign(targets)
        return ops.sum(ops.abs(targets) * (ops.relu(-margins) + ops.log1p(ops.exp(-ops.abs(margins)))))

    def disagreement(self, samples: Tensor, temperature: float, squared: bool = True) -> Tensor:
        """Each output is a choice between two classes."""
        return super().disagreement(ops.stack([samples, ops.zeros_like(samples)], -1), temperature, squared)


class MultiLabelCounts(nn.Cell):
    """As `ClassCounts`, where a node counts as right only with every label right."""

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        given, actual, weights = (logits > 0).astype(ms.float32), ops.relu(targets), ops.abs(targets)
        is_right = ops.sum(ops.abs(given * weights - actual), 1) == 0
        accuracy = ops.sum(ops.mean(weights, 1) * is_right.astype(ms.float32), 0, True)
        return ops.concat([accuracy, ops.sum(given * actual, 0), ops.sum(given * weights, 0), ops.sum(actual, 0)])


class SquaredLoss(nn.Cell):
    """The weighted mean squared error, for the targets of `Numbers`."""

    def construct(self, outputs: Tensor, targets: Tensor) -> Tensor:
        errors = outputs - targets[..., 1:2]
        return ops.sum(targets[..., :1] * errors * errors)

    def disagreement(self, samples: Tensor, _temperature: float, _squared: bool = True) -> Tensor:
        distance = samples - ops.stop_gradient(ops.mean(samples, 0))
        return ops.mean(distance * distance)


class Deviance(SquaredLoss):
    """For outputs that stand for z = asinh(μ), where μ and the label y are multiples of a unit.

    Its slope in z is (μ - y) / cosh(z / 2), so it is least where μ is the mean of y. For large numbers it is close
    to Tweedie's deviance of power 1.5, under which a few very large labels do not drown the rest.
    """

    def __init__(self, spread: float, mean: float, factor: float, largest: float) -> None:
        super().__init__()
        self.halved, self.factor, self.limit = Affine(spread / 2, mean / 2), factor, largest / 2

    def construct(self, outputs: Tensor, targets: Tensor) -> Tensor:
        found, best = ops.clamp(self.halved(outputs), -self.limit, self.limit), self.halved(targets[..., 1:2])
        # With h = z / 2, the slope's integral is 4 cosh(h) - 2 y atan(sinh(h)). One arctangent loses fewer digits.
        one, other = ops.sinh(found), ops.sinh(best)
        deviance = 4 * (ops.cosh(found) - ops.cosh(best)) - 2 * ops.sinh(2 * best) * ops.atan2(
            one - other, 1 + one * other
        )
        return ops.sum(ops.sum(targets[..., :1] * deviance, 0) * self.factor)


class Errors(nn.Cell):
    """The means of the squared error, the absolute error, the label and its square: all that R² and MAE need."""

    def __init__(self, to_numbers: nn.Cell) -> None:
        super().__init__()
        self.to_numbers = to_numbers

    def construct(self, outputs: Tensor, targets: Tensor) -> Tensor:
        labels = targets[..., 2:]
        errors = self.to_numbers(outputs) - labels
        return ops.sum(
            targets[..., :1] * ops.concat([errors * errors, ops.abs(errors), labels, labels * labels], -1), 0
        )


@exclusive()
def loss_of(loss: nn.Cell, outputs: np.ndarray, targets: np.ndarray) -> float:
    """In pieces, since classes can be many and MindSpore keeps the memory that it has used."""
    step = max(CELLS_AT_ONCE // outputs.shape[1], 1)
    pieces = ((outputs[top : top + step], targets[top : top + step]) for top in range(0, len(outputs), step))
    return sum(float(loss(*(as_tensor(each, np.float32) for each in piece))) for piece in pieces)


def statistics_size(statistics: nn.Cell, outputs: int, targets: int) -> int:
    """How many values the Cell returns, given the widths of its two arguments."""
    return statistics(*(Tensor(np.zeros((1, width), np.float32)) for width in (outputs, targets))).size


class Affine(nn.Cell):
    def __init__(self, factor: float, offset: float = 0.0) -> None:
        super().__init__()
        self.factor, self.offset = factor, offset

    def construct(self, outputs: Tensor) -> Tensor:
        return outputs * self.factor + self.offset


class Sinh(nn.Cell):
    """factor · sinh(inner(outputs)), with the outputs cut to a range. It uses only operators that ONNX export has."""

    def __init__(self, inner: nn.Cell, lowest: float, highest: float, factor: float) -> None:
        super().__init__()
        self.inner, self.lowest, self.highest, self.half = inner, lowest, highest, factor / 2

    def construct(self, outputs: Tensor) -> Tensor:
        scaled = self.inner(ops.relu(outputs - self.lowest) - ops.relu(outputs - self.highest) + self.lowest)
        return (ops.exp(scaled) - ops.exp(scaled * -1.0)) * self.half
