"""How far predicted numbers lie from the true ones."""

import numpy as np

from ..formatting import amount
from ..sampling import at_most
from .review import Answer, NodeReview

MOST_DOTS = 3000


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

    def mistakes(self) -> np.ndarray:
        """The judged nodes, the largest error first."""
        estimates, labels = self.judged
        return self.nodes[np.argsort(-np.abs(estimates[:, 0] - labels), kind="stable")]

    def answers(self, nodes: np.ndarray) -> list[Answer]:
        texts = (map(amount, row) for row in np.column_stack(self.rows(nodes)).tolist())
        return [
            {"Label": label, "Prediction": prediction, "90% interval": f"{low} to {high}"}
            for prediction, low, high, label in texts
        ]
