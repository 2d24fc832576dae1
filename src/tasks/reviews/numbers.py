"""How far predicted numbers lie from the true ones."""

import numpy as np

from ..colouring import on_a_scale
from ..formatting import amount
from ..sampling import at_most
from .review import Answer, NodeReview

MOST_DOTS = 3000
NODES_PER_BAND, MOST_BANDS = 20, 4


class NumberReview(NodeReview):
    def remarks(self) -> list[str]:
        if not len(self.nodes):
            return []
        labels = self.judged[1]
        error = amount(np.abs(labels - np.median(labels)).mean())
        return [
            "R² is 1 for exact predictions, and 0 for predicting the mean. Giving their median, "
            f"{amount(np.median(labels))}, to {self.judged_in_words} would leave a mean absolute error of {error}."
        ]

    def dots(self) -> np.ndarray:
        """Four rows, for some judged nodes in the order of their predictions: prediction, low, high and label."""
        estimates, labels = self.rows(at_most(MOST_DOTS, self.nodes))
        return np.column_stack([estimates, labels])[np.argsort(estimates[:, 0], kind="stable")].T

    def coverage_by_size(self) -> list[tuple[str, int, float, float]]:
        """Bands of rising predictions: their range, their nodes, the share inside its interval, the median width."""
        (prediction, low, high), labels = self.judged[0].T, self.judged[1]
        bands = on_a_scale(prediction, prediction, "", int(np.clip(len(labels) // NODES_PER_BAND, 1, MOST_BANDS)))
        is_inside, members = (low <= labels) & (labels <= high), [bands.groups == band for band in bands.names]
        return [
            (name, int(own.sum()), float(is_inside[own].mean()), float(np.median((high - low)[own])))
            for name, own in zip(bands.names.values(), members, strict=True)
        ]

    def mistakes(self) -> np.ndarray:
        """The judged nodes, the largest error first."""
        estimates, labels = self.judged
        return self.nodes[np.argsort(-np.abs(estimates[:, 0] - labels), kind="stable")]

    def answers(self, nodes: np.ndarray) -> list[Answer]:
        texts = (map(amount, row) for row in np.column_stack(self.rows(nodes)).tolist())
        return [
            {"Label": label, "Prediction": prediction, **({"90% interval": f"{low} to {high}"} if low else {})}
            for prediction, low, high, label in texts
        ]
