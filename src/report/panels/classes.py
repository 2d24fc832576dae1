"""Where a classifier is right and wrong."""

from functools import cached_property

import numpy as np

from ...system.amounts import chance
from ...tasks.targets import Classes, Classification, Thresholded
from .. import plots
from ..diagnostics import Diagnostics, Pieces, Row

LISTED_CLASSES, CONFUSED_CLASSES = 100, 50
ROWS_PER_BIN, MOST_BINS = 30, 10  # for calibration; the share right in a smaller bin is mostly noise
UNSURE_BELOW = 0.8  # the label of a node with more confidence would seldom teach the model anything


class ClassDiagnostics(Diagnostics):
    target: Classification

    @property
    def goes_by_accuracy(self) -> bool:
        return bool(len(self.rows))

    @cached_property
    def correct(self) -> np.ndarray:
        return self.target.correct(*self.judged)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.target.class_counts(*self.judged)

    def largest_classes(self, most: int) -> np.ndarray:
        return np.sort(np.argsort(-self.counts[2], kind="stable")[:most])

    @property
    def threshold(self) -> list[str]:
        """A sentence on it, if there is one other than a half."""
        if not (isinstance(self.target, Thresholded) and self.target.threshold != 0.5):
            return []
        is_chosen = self.target.chooses_threshold and len(self.split.val)
        how = f", the threshold with the best F1 on the validation {self.noun}s" if is_chosen else ""
        return [f"{self.target.rule(self.noun)}{how}."]

    def remarks(self) -> list[str]:
        if not len(self.rows):
            return self.threshold
        guesses, metric = np.zeros_like(self.judged[0]), self.target.describe()
        guesses[:, self.counts[2].argmax()] = 1
        score = metric.form.format(self.target.scores(guesses, self.judged[1]).get(self.target.metric, 0.5))
        guessing = f"Giving the commonest class to {self.judged_in_words} would score {score} in {metric.title}."
        return [*self.threshold, guessing]

    def answers(self, rows: np.ndarray) -> list[Row]:
        estimates = self.estimates[rows]
        has, given = map(self.target.indicators, (self.labels.values[rows], self.target.predicted(estimates)))
        title, sureness = self._sureness(estimates)
        return [
            {"Label": own.nonzero()[0].tolist(), "Prediction": predicted.nonzero()[0].tolist(), title: chance(value)}
            for own, predicted, value in zip(has, given, sureness.tolist(), strict=True)
        ]

    def _sureness(self, estimates: np.ndarray) -> tuple[str, np.ndarray]:
        return "Confidence", self.target.confidence(estimates)


def classes(found: ClassDiagnostics) -> Pieces:
    if not len(found.rows):
        return
    numbers, rows = found.largest_classes(LISTED_CLASSES), list[Row]()
    for number, hits, given, actual in np.vstack([numbers, found.counts[:, numbers]]).T.tolist():
        wholes = {"Precision": given, "Recall": actual, "F1": (given + actual) / 2}
        scores = {title: f"{hits / whole:.1%}" if whole else "–" for title, whole in wholes.items()}
        rows.append({"Class": [number], f"{found.noun.capitalize()}s": f"{actual:,}", **scores})
    yield found.heading("Class by class")
    yield f"On {found.judged_in_words}.{_only_largest(found, numbers, 'listed')}"
    yield found.table(rows, names=0)


def confusion(found: ClassDiagnostics) -> Pieces:
    if not (len(found.rows) and isinstance(found.target, Classes)):
        return
    numbers = found.largest_classes(CONFUSED_CLASSES)
    names, (counts, shares) = list(map(found.class_name, numbers)), confusion_matrix(found, numbers)
    found.chart("confusion_matrix", plots.confusion(names, counts, shares, found.column))  # the page has a table
    yield found.heading("Confusion matrix")
    yield (
        f"Each row holds the {found.noun}s with one label, and each column those with one prediction."
        f"{_only_largest(found, numbers, 'shown')}"
    )
    yield found.html.confusion(numbers, names, counts, shares)


def confusion_matrix(found: ClassDiagnostics, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Counts with a row per label and a column per prediction, and the same as shares of each label's examples."""
    place = np.full(found.target.output_dim, len(numbers))  # all other classes share one last place
    place[numbers] = np.arange(len(numbers))
    counts = np.zeros((len(numbers) + 1,) * 2, int)
    np.add.at(counts, (place[found.judged[1]], place[found.target.predicted(found.judged[0])]), 1)
    return counts[:-1, :-1], (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[:-1, :-1]


def calibration(found: ClassDiagnostics) -> Pieces:
    if not found.goes_by_accuracy:
        return
    confidence, right = found.target.top_class(*found.judged)
    order = np.argsort(confidence, kind="stable")
    bins = np.array_split(order, np.clip(len(order) // ROWS_PER_BIN, 1, MOST_BINS))
    dots = np.array([(len(rows), confidence[rows].mean(), right[rows].mean()) for rows in bins])
    caption = (
        f"The dots hold equally many {found.noun}s, and each bar is a 95% interval. Above the dotted line the model is "
        "right more often than it claims; below it, less often."
    )
    yield found.heading("Can the confidence be trusted?")
    yield found.chart("calibration", plots.calibration(*dots.T), caption)


def by_degree(found: ClassDiagnostics) -> Pieces:
    """Up to 7 bands of degree, whose limits are powers of two."""
    if not found.goes_by_accuracy:
        return
    bands = np.frexp(found.graph.degrees[found.rows])[1]  # 0, 1, 2–3, 4–7, ...
    last = min(bands.min() + 6, np.sort(bands)[-10:][0])  # the few hubs share one band
    bands, bars = np.minimum(bands, last), []
    for band in np.unique(bands).tolist():
        low, high = 2**band // 2, 2**band - 1
        name = f"{low}+" if band == last else f"{low}–{high}" if high > low else str(low)
        bars.append((name, int((bands == band).sum()), float(found.correct[bands == band].mean())))
    caption = (
        "A node with few neighbours has less evidence to draw on. The number above a bar says how many nodes it holds."
    )
    yield found.heading("Do more neighbours help?")
    yield found.chart("accuracy_by_degree", plots.by_degree(found.target.describe("accuracy").title, bars), caption)


def mistakes(found: ClassDiagnostics) -> Pieces:
    if not len(found.rows):
        return
    yield found.heading("The most confident mistakes")
    if not len(wrong := found.rows[~found.correct]):
        yield f"None among {found.judged_in_words}."
        return
    yield f"Among {found.judged_in_words}. Check these labels first: a confident mistake can be a wrong label."
    yield found.examples(wrong[np.argsort(-found.target.certainty(found.estimates[wrong]), kind="stable")])


def worth_labelling(found: ClassDiagnostics) -> Pieces:
    nodes, note = found.unlabelled, ""
    if not len(nodes):
        nodes = np.setdiff1d(np.flatnonzero(found.maps.drawable), np.concatenate([*found.split.parts().values()]))
        note = " Every node has a label, so they come from those whose labels this run did not use."
    pieces = np.array_split(nodes, len(nodes) // 100_000 + 1)  # to bound the memory
    certainty = np.concatenate([found.target.certainty(found.estimates[piece]) for piece in pieces])
    order = np.argsort((certainty - 1) * np.log(2 + found.graph.degrees[nodes]), kind="stable")
    yield found.heading("Worth labelling next")
    if not len(unsure := nodes[order[certainty[order] < UNSURE_BELOW]]):
        yield "None: there is no node that the model is unsure of and whose label this run lacked."
        return
    yield (
        "The model is unsure of these nodes. They are ranked by how near it is to another prediction, and by how many "
        f"neighbours would learn from a label.{note}"
    )
    yield found.examples(unsure, without="Label")


def _only_largest(found: ClassDiagnostics, numbers: np.ndarray, verb: str) -> str:
    return f" The {len(numbers)} largest classes are {verb}." if len(numbers) < found.target.output_dim else ""
