"""Where a classifier is right and wrong."""

from functools import cached_property

import numpy as np

from ..formatting import chance
from .review import Answer, NodeReview

NODES_PER_BIN, MOST_BINS = 30, 10  # for calibration; the share right in a smaller bin is mostly noise
UNSURE_BELOW = 0.8  # the label of a node with more confidence would seldom teach the model anything


class ClassReview(NodeReview):
    @cached_property
    def correct(self) -> np.ndarray:
        return self.task.correct(*self.judged)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.task.class_counts(*self.judged)

    def largest_classes(self, most: int) -> np.ndarray:
        return np.sort(np.argsort(-self.counts[2], kind="stable")[:most])

    def remarks(self) -> list[str]:
        remarks = [self._threshold()] if self.task.threshold_rule else []
        if len(self.nodes):
            guesses, metric = np.zeros_like(self.judged[0]), self.task.describe()
            guesses[:, self.counts[2].argmax()] = 1
            score = metric.form.format(self.task.scores(guesses, self.judged[1])[self.task.metric])
            remarks.append(
                f"Giving the commonest class to {self.judged_in_words} would score {score} in {metric.title}."
            )
        return remarks

    def class_scores(self, classes: np.ndarray) -> list[tuple[int, int, list[float | None]]]:
        """Each class's number, its nodes, and its precision, recall and F1 where they are defined."""
        return [
            (number, actual, [hits / whole if whole else None for whole in (claimed, actual, (claimed + actual) / 2)])
            for number, hits, claimed, actual in np.vstack([classes, self.counts[:, classes]]).T.tolist()
        ]

    def confusion(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Counts with a row per label and a column per prediction, and the same as shares of each label's nodes."""
        place = np.full(self.task.output_dim, len(classes))  # all other classes share one last place
        place[classes] = np.arange(len(classes))
        counts = np.zeros((len(classes) + 1,) * 2, int)
        np.add.at(counts, (place[self.judged[1]], place[self.task.predicted(self.judged[0])]), 1)
        return counts[:-1, :-1], (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[:-1, :-1]

    def calibration(self) -> np.ndarray:
        """Three rows: the size, mean confidence and share right of bins that hold equally many nodes."""
        confidence, right = self.task.top_class(*self.judged)
        order = np.argsort(confidence, kind="stable")
        bins = np.array_split(order, np.clip(len(order) // NODES_PER_BIN, 1, MOST_BINS))
        return np.array([(len(nodes), confidence[nodes].mean(), right[nodes].mean()) for nodes in bins]).T

    def accuracy_by_degree(self) -> list[tuple[str, int, float]]:
        """Name, size and accuracy of up to 7 bands of degree, whose limits are powers of two."""
        bands = np.frexp(self.degrees[self.nodes])[1]  # 0, 1, 2–3, 4–7, ...
        last = min(bands.min() + 6, np.sort(bands)[-10:][0])  # the few hubs share one band
        bands, rows = np.minimum(bands, last), []
        for band in np.unique(bands).tolist():
            low, high = 2**band // 2, 2**band - 1
            name = f"{low}+" if band == last else f"{low}–{high}" if high > low else str(low)
            rows.append((name, int((bands == band).sum()), float(self.correct[bands == band].mean())))
        return rows

    def mistakes(self) -> np.ndarray:
        """The judged nodes that are wrong, the most certain first."""
        wrong = self.nodes[~self.correct]
        return wrong[np.argsort(-self.task.certainty(self.outcome.estimates[wrong]), kind="stable")]

    def worth_labelling(self) -> np.ndarray:
        """The unsure nodes without a label, by doubt and degree. If all have labels, those outside the split."""
        nodes = self.unlabelled
        if len(nodes) == 0:
            nodes = np.setdiff1d(np.flatnonzero(self.drawable), np.concatenate([*self.outcome.split.parts().values()]))
        pieces = np.array_split(nodes, len(nodes) // 100_000 + 1)  # to bound the memory
        certainty = np.concatenate([self.task.certainty(self.outcome.estimates[piece]) for piece in pieces])
        order = np.argsort((certainty - 1) * np.log(2 + self.degrees[nodes]), kind="stable")
        return nodes[order[certainty[order] < UNSURE_BELOW]]

    def answers(self, nodes: np.ndarray) -> list[Answer]:
        estimates, labels = self.rows(nodes)
        has, given = map(self.task.indicators, (labels, self.task.predicted(estimates)))
        title, texts = self._sureness(estimates)
        return [
            {"Label": own.nonzero()[0].tolist(), "Prediction": predicted.nonzero()[0].tolist(), title: text}
            for own, predicted, text in zip(has, given, texts, strict=True)
        ]

    def _sureness(self, estimates: np.ndarray) -> tuple[str, list[str]]:
        return "Confidence", list(map(chance, self.task.confidence(estimates).tolist()))

    def _threshold(self) -> str:
        is_chosen = self.task.chooses_threshold and self.sizes["val"]
        return self.task.threshold_rule + (
            ", the threshold with the best F1 on the validation nodes." if is_chosen else "."
        )
