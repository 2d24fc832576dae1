"""Where a classifier is right and wrong, as plain numbers for the report."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..graph import UNLABELLED, Graph, Split
from .classification import Classification
from .task import Task

NODES_PER_BIN, MOST_BINS = 30, 10  # for calibration; the share right in a smaller bin is mostly noise
UNSURE_BELOW = 0.8  # the label of a node with more confidence would seldom teach the model anything


class Colouring(NamedTuple):
    """The group that colours each of some nodes, or UNLABELLED; the name of each group that occurs; what they mean."""

    groups: np.ndarray
    names: dict[int, str]
    meaning: str


def colouring(graph: Graph, nodes: np.ndarray) -> Colouring:
    if graph.labels is None:
        return Colouring(np.full(len(nodes), UNLABELLED), {}, "")
    groups, meaning = graph.labels[nodes], "Colour shows a node's label."
    if groups.ndim == 2:  # or small classes would never show
        rarest_first, meaning = np.argsort(class_sizes(graph), kind="stable"), "Colour shows a node's rarest label."
        has = groups[:, rarest_first] == 1
        groups = np.where(has.any(axis=1), rarest_first[has.argmax(axis=1)], UNLABELLED)
    names = {number: graph.class_texts[number] for number in np.unique(groups[groups != UNLABELLED]).tolist()}
    return Colouring(groups, names | ({UNLABELLED: "no label"} if UNLABELLED in groups else {}), meaning)


def class_sizes(graph: Graph) -> np.ndarray:
    labels = np.zeros(0, int) if graph.labels is None else graph.labels
    return (labels == 1).sum(axis=0) if labels.ndim == 2 else np.bincount(labels + 1, None, graph.num_classes + 1)[1:]


@dataclass(frozen=True, eq=False)
class Review:
    """`estimates` has a row for every node of the graph. `nodes` are those that the model is judged on."""

    task: Classification
    graph: Graph
    estimates: np.ndarray
    nodes: np.ndarray

    @classmethod
    def of(cls, task: Task, graph: Graph, estimates: np.ndarray, nodes: np.ndarray) -> "Review":
        assert isinstance(task, Classification)
        return cls(task, graph, estimates, nodes)

    @cached_property
    def judged(self) -> tuple[np.ndarray, np.ndarray]:
        """Their estimates and their labels."""
        return self.estimates[self.nodes], np.asarray(self.graph.labels)[self.nodes]

    @cached_property
    def correct(self) -> np.ndarray:
        return self.task.correct(*self.judged)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.task.class_counts(*self.judged)

    def largest_classes(self, most: int) -> np.ndarray:
        return np.sort(np.argsort(-self.counts[2], kind="stable")[:most])

    def commonest_class_scores(self) -> dict[str, float]:
        """The scores for giving that class to every node."""
        guesses = np.zeros_like(self.judged[0])
        guesses[:, self.counts[2].argmax()] = 1
        return self.task.scores(guesses, self.judged[1])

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

    def accuracy_by_degree(self, degrees: np.ndarray) -> list[tuple[str, int, float]]:
        """Name, size and accuracy of up to 7 bands of degree, whose limits are powers of two."""
        bands = np.frexp(degrees[self.nodes])[1]  # 0, 1, 2–3, 4–7, ...
        last = min(bands.min() + 6, np.sort(bands)[-10:][0])  # the few hubs share one band
        bands, rows = np.minimum(bands, last), []
        for band in np.unique(bands).tolist():
            low, high = 2**band // 2, 2**band - 1
            name = f"{low}+" if band == last else f"{low}–{high}" if high > low else str(low)
            rows.append((name, int((bands == band).sum()), float(self.correct[bands == band].mean())))
        return rows

    def mistakes(self) -> np.ndarray:
        """The judged nodes that are wrong, the most confident first."""
        wrong = self.nodes[~self.correct]
        return wrong[np.argsort(-self.task.confidence(self.estimates[wrong]), kind="stable")]

    def worth_labelling(self, split: Split, degrees: np.ndarray) -> np.ndarray:
        """The unsure nodes without a label, by doubt and degree. If all have labels, those outside the split."""
        nodes = np.flatnonzero(~self.graph.labelled)
        if len(nodes) == 0:
            nodes = np.setdiff1d(np.arange(self.graph.num_nodes), np.concatenate(list(split.parts().values())))
        pieces = np.array_split(nodes, len(nodes) // 100_000 + 1)  # to bound the memory
        confidence = np.concatenate([self.task.confidence(self.estimates[piece]) for piece in pieces])
        order = np.argsort((confidence - 1) * np.log(2 + degrees[nodes]), kind="stable")
        return nodes[order[confidence[order] < UNSURE_BELOW]]

    def answers(self, nodes: np.ndarray) -> list[dict[str, Any]]:
        """For each of any nodes: the classes that it has, those that it is given, and the confidence in these."""
        task, estimates = self.task, self.estimates[nodes]
        labels, predictions = map(task.indicators, (np.asarray(self.graph.labels)[nodes], task.predicted(estimates)))
        return [
            {"label": label.nonzero()[0].tolist(), "prediction": given.nonzero()[0].tolist(), "confidence": confidence}
            for label, given, confidence in zip(labels, predictions, task.confidence(estimates), strict=True)
        ]
