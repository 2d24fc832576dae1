"""Where a trained model is right and wrong, as plain numbers."""

from dataclasses import dataclass

import numpy as np

from ..graph import UNLABELLED
from ..tasks.scores import correct, predicted
from .findings import Findings, at_most

PART_NAMES = {"train": "training", "val": "validation", "test": "test"}
MOST_JUDGED = 200_000  # a share measured on this many is right to a fifth of a point


@dataclass(frozen=True, eq=False)
class Judged:
    """The nodes that the model is judged on: the test nodes or, without any, the validation nodes."""

    part: str
    part_size: int
    nodes: np.ndarray
    probabilities: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, findings: Findings) -> "Judged":
        part, nodes = next((part, nodes) for part, nodes in reversed(findings.split.parts().items()) if len(nodes))
        size, nodes = len(nodes), at_most(MOST_JUDGED, nodes)
        return cls(
            PART_NAMES[part], size, nodes, findings.probabilities[nodes], np.asarray(findings.graph.labels)[nodes]
        )

    def __str__(self) -> str:
        sample = f"a random {len(self.nodes):,} of " if len(self.nodes) < self.part_size else ""
        return f"{sample}the {self.part_size:,} {self.part} nodes"

    def confusion(self, classes: np.ndarray) -> np.ndarray:
        """Counts with a row per label and a column per prediction, among these classes."""
        place = np.full(self.probabilities.shape[1], len(classes))  # all other classes share one last place
        place[classes] = np.arange(len(classes))
        counts = np.zeros((len(classes) + 1,) * 2, int)
        np.add.at(counts, (place[self.labels], place[predicted(self.probabilities, False)]), 1)
        return counts[:-1, :-1]

    def accuracy_by_degree(self, degrees: np.ndarray) -> list[tuple[str, int, float]]:
        """Name, size and accuracy of up to 8 bands of degree, whose limits are powers of two."""
        bands = np.frexp(degrees[self.nodes])[1]  # 0, 1, 2–3, 4–7, ...
        last = bands.min() + 7
        bands, right = np.minimum(bands, last), correct(self.probabilities, self.labels)
        rows = []
        for band in np.unique(bands).tolist():
            low, high = 2**band // 2, 2**band - 1
            name = f"{low}+" if band == last else f"{low}–{high}" if high > low else str(low)
            rows.append((name, int((bands == band).sum()), float(right[bands == band].mean())))
        return rows

    def confident_mistakes(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The wrong nodes, surest first, and the probability that the model gave to its wrong answer."""
        wrong = np.flatnonzero(~correct(self.probabilities, self.labels))
        if self.labels.ndim == 2:
            sureness = np.abs(self.probabilities[wrong] - self.labels[wrong]).max(axis=1)
        else:
            sureness = self.probabilities[wrong].max(axis=1)
        order = np.argsort(-sureness, kind="stable")[:most]
        return self.nodes[wrong[order]], sureness[order]


def worth_labelling(findings: Findings, degrees: np.ndarray, most: int) -> np.ndarray:
    """The unlabelled nodes with the most doubt and reach. If all have labels, those outside the split."""
    candidates = ~findings.graph.labelled
    if not candidates.any():
        candidates = parts_of_nodes(findings) == UNLABELLED
    nodes = np.flatnonzero(candidates)
    pieces = np.array_split(nodes, len(nodes) // 100_000 + 1)  # to bound the memory
    doubt = np.concatenate([_doubt(findings.probabilities[piece], findings.graph.multi_label) for piece in pieces])
    return nodes[np.argsort(-doubt * np.log(2 + degrees[nodes]), kind="stable")[:most]]


def parts_of_nodes(findings: Findings) -> np.ndarray:
    """(N,) 0 for a training node, 1 for validation, 2 for test, and UNLABELLED outside the split."""
    parts = np.full(findings.graph.num_nodes, UNLABELLED, np.int8)
    for number, nodes in enumerate(findings.split.parts().values()):
        parts[nodes] = number
    return parts


def _doubt(probabilities: np.ndarray, multi_label: bool) -> np.ndarray:
    """1 where the closest decision is a toss-up, and 0 where it is certain."""
    if multi_label:
        return 1 - np.abs(2 * probabilities - 1).min(axis=1)
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    return 1 - (first - second)
