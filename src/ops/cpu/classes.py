"""CPU kernels for the cross-entropy and the accuracy. MindSpore's own take twenty operators, slow on short rows."""

import numpy as np

from .compiling import kernel
from .native import Matrix, Vector
from .threads import on_threads, parts_for, share, total

WORK_PER_LOGIT = 8  # an exponential takes as long as so many plain values


@kernel
def cross_entropy(logits: Matrix, targets: Matrix, loss: Vector, of_logits: Matrix) -> None:
    """-Σ targets · log softmax(logits), and its gradient."""
    _check(logits, targets)
    sums = np.zeros((parts_for(WORK_PER_LOGIT * logits.size), 1, 1))
    on_threads(_cross_entropy, len(sums), (logits, targets, of_logits, sums))
    loss[0] = total(sums, 0, 0)


@kernel
def accuracy(logits: Matrix, targets: Matrix, out: Vector) -> None:
    _check(logits, targets)
    right = 0.0
    for row in range(len(logits)):
        right += targets[row, _top(logits, row)]
    out[0] = right


@kernel
def _cross_entropy(logits: Matrix, targets: Matrix, of_logits: Matrix, sums: np.ndarray, part: int, parts: int) -> None:
    loss = 0.0
    for row in share(len(logits), part, parts):
        top = logits[row, _top(logits, row)]
        odds = weight = chosen = np.float32(0)
        for column in range(logits.shape[1]):
            of_logits[row, column] = np.exp(logits[row, column] - top)
            odds, weight = odds + of_logits[row, column], weight + targets[row, column]
            chosen += targets[row, column] * (logits[row, column] - top)
        loss += weight * np.log(odds) - chosen
        for column in range(logits.shape[1]):
            of_logits[row, column] = of_logits[row, column] * (weight / odds) - targets[row, column]
    sums[part, 0, 0] = loss


@kernel
def _top(logits: Matrix, row: int) -> int:
    """The first of the row's largest."""
    top, largest = 0, logits[row, 0]
    for column in range(1, logits.shape[1]):
        top, largest = (column, logits[row, column]) if logits[row, column] > largest else (top, largest)
    return top


@kernel
def _check(logits: Matrix, targets: Matrix) -> None:
    if logits.shape != targets.shape:
        raise ValueError("The logits and the targets differ in shape", logits.shape, targets.shape)
