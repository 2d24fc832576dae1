"""A trained model's scores for any pairs of one graph."""

import numpy as np

from ...ops.product import as_tensor
from ...ops.turns import exclusive
from ...ops.weights import load_weights
from ...system import interrupts
from ..results import Encoded
from .cells import PairScorer
from .cosines import cosines
from .inputs import PairInputs
from .layout import Layout

PAIRS_AT_ONCE = 1 << 14


class PairScores:
    """Runs the Cell that was trained, eagerly, so that any number of pairs costs no compile."""

    @exclusive()
    def __init__(self, layout: Layout, encoded: Encoded) -> None:
        self.inputs = PairInputs.of(layout, encoded.graph, encoded.preparation, encoded.features)
        self.outputs, self.scorer = encoded.outputs, PairScorer(layout.width)
        load_weights(self.scorer.get_parameters(), encoded.weights)

    @exclusive()
    def __call__(self, pairs: np.ndarray, inputs: PairInputs | None = None) -> np.ndarray:
        """(P,) float32. `inputs` may describe the pairs on a graph with other edges."""
        inputs, scores = inputs or self.inputs, np.empty(len(pairs), np.float32)
        with interrupts.deferred():
            for top in range(0, len(pairs), PAIRS_AT_ONCE):
                interrupts.check()
                chunk = pairs[top : top + PAIRS_AT_ONCE]
                alike = (
                    cosines(self.outputs, chunk) * inputs.vector_scale if inputs.vector_scale else np.zeros(len(chunk))
                )
                found = self.scorer(as_tensor(inputs(chunk), np.float32), as_tensor(alike[:, None], np.float32))
                scores[top : top + len(chunk)] = found.asnumpy()[:, 0]
        return scores
