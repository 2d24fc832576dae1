"""How well a candidate could still do, at the very best. No validation curve of 18 real graphs went past this."""

from collections.abc import Sequence

from ..config import ConfigGCN

LATE_ERROR = 0.7  # the share of its error that remains, at least, however long a candidate has trained
CONSISTENCY_PACE = 6  # candidates with that loss have many epochs, and are near their best after a sixth of them


def best_reachable(score: float, curve: Sequence[float], config: ConfigGCN) -> float:
    """From its score so far, and its validation scores in each epoch. A perfect score is 1.

    The error may fall in inverse proportion to the epochs, also from a flat start. Or the score may gain once more
    what it gained in the second half of its epochs so far, if that is more.
    """
    done = len(curve) / config.epochs * (CONSISTENCY_PACE if config.consistency else 1)
    recent_gain = max(curve) - max(curve[: max(len(curve) // 2, 1)])
    return max(1 - (1 - score) * min(done, LATE_ERROR), score + recent_gain)
