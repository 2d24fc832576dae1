"""The tasks' losses and statistics as MindSpore Cells, beside the two in metrics.py. Each takes (outputs, targets).

They stand apart from their tasks, so that describing a graph does not load MindSpore.
"""

from ..framework import Tensor, ms, nn, ops
from ..metrics import Accuracy, Loss

__all__ = ["Accuracy", "ClassCounts", "LabelCounts", "LabelLoss", "Loss", "MarginHistogram", "Scaled", "nn"]

BINS = 1024


class ClassCounts(nn.Cell):
    """The accuracy, then per class the shares of nodes rightly given it, given it at all, and that have it."""

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        is_top = ops.expand_dims(ops.argmax(logits, 1), 1) == ops.arange(logits.shape[1])
        claimed = is_top.astype(ms.float32)
        hits, weights = ops.sum(claimed * targets, 0), ops.sum(targets, 1, True)
        return ops.concat([ops.sum(hits, 0, True), hits, ops.sum(claimed * weights, 0), ops.sum(targets, 0)])


class MarginHistogram(nn.Cell):
    """The accuracy, then each of two classes' share of the nodes in bins of the lead that the class `rare` has.

    A ranking cannot be added up over batches and workers, and a histogram fine enough to stand for it can.
    """

    def __init__(self, rare: int) -> None:
        super().__init__()
        self.accuracy, self.lead = Accuracy(), Tensor([[1.0 - 2 * rare], [2.0 * rare - 1]], ms.float32)

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        margins = ops.matmul(logits, self.lead).reshape(-1)
        bins = ((margins / (ops.abs(margins) + 4) + 1) * (BINS / 2)).astype(ms.int32)
        histogram = ops.unsorted_segment_sum(targets, ops.clamp(bins, 0, BINS - 1), BINS)
        return ops.concat([self.accuracy(logits, targets).reshape(1), histogram.reshape(-1)])


class LabelLoss(Loss):
    """The cross-entropy of each label on its own. Targets are a node's weight, negative for the labels it lacks."""

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        margins = logits * ops.sign(targets)
        return ops.sum(ops.abs(targets) * (ops.relu(-margins) + ops.log1p(ops.exp(-ops.abs(margins)))))

    def disagreement(self, samples: Tensor, temperature: float) -> Tensor:
        """Each label is a choice between two classes."""
        return super().disagreement(ops.stack([samples, ops.zeros_like(samples)], -1), temperature)


class LabelCounts(nn.Cell):
    """As `ClassCounts`, where a node counts as right only with every label right."""

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        claimed, actual, weights = (logits > 0).astype(ms.float32), ops.relu(targets), ops.abs(targets)
        is_right = ops.sum(ops.abs(claimed * weights - actual), 1) == 0
        accuracy = ops.sum(ops.mean(weights, 1) * is_right.astype(ms.float32), 0, True)
        return ops.concat([accuracy, ops.sum(claimed * actual, 0), ops.sum(claimed * weights, 0), ops.sum(actual, 0)])


class Scaled(nn.Cell):
    """function(factor · outputs)."""

    def __init__(self, function: nn.Cell, factor: float) -> None:
        super().__init__()
        self.function, self.factor = function, factor

    def construct(self, outputs: Tensor) -> Tensor:
        return self.function(outputs * self.factor)
