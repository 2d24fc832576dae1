"""What one class per node and several labels per node have in common: named classes and calibrated probabilities."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..config import ConfigGCN
from ..graph import Graph, Split
from .baselines import Contest
from .claims import ClassClaim, leading_classes
from .node_task import NodeTask, blanked, is_predicted
from .outlook import ClassOutlook
from .results import Columns, Encoded
from .reviews import Outcome
from .reviews.classes import ClassReview
from .scores import calibration_error

LOG_TEMPERATURES = math.log(0.02), math.log(50)
BISECTIONS = 12  # loading SciPy's root finders would add 4 % to a short run

Self = TypeVar("Self", bound="Classification")


@dataclass(frozen=True)
class Classification(NodeTask):
    """The outputs are a logit for each class.

    Attributes:
        temperature: What the logits are divided by, so that a confidence of 0.8 is right 8 times in 10.
    """

    temperature: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.temperature < math.inf:
            raise ValueError(f"its temperature is {self.temperature}")
        if len(self.class_names) != len(self.class_texts):
            raise ValueError("its lists of classes differ in length")

    def __str__(self) -> str:
        return f"{len(self.class_names)} classes"

    def as_json(self) -> dict[str, Any]:
        is_plain = all(isinstance(name, str | int | float) for name in self.class_names)
        return super().as_json() | {"class_names": self.class_names if is_plain else self.class_texts}

    @property
    def output_dim(self) -> int:
        return len(self.class_names)

    @abstractmethod
    def indicators(self, labels: np.ndarray) -> np.ndarray:
        """(N, C) true where a node has a class."""

    @abstractmethod
    def confidence(self, estimates: np.ndarray) -> np.ndarray:
        """(N,) the probability that the prediction is right."""

    @abstractmethod
    def log_odds(self, outputs: np.ndarray, number: int) -> tuple[float, np.ndarray]:
        """What an explanation follows: the log-odds of a class at one node and, up to a factor, their gradient."""

    def certainty(self, estimates: np.ndarray) -> np.ndarray:
        """(N,) how far the prediction is from changing. It is the confidence, unless a threshold says otherwise."""
        return self.confidence(estimates)

    def calibrated(self: Self, outputs: np.ndarray, labels: np.ndarray) -> Self:
        """Temperature scaling (Guo et al. 2017).

        Each label is doubted by 1 / (n + 2), as in Platt scaling. Otherwise a few validation nodes, all right, would
        drive every confidence to 100 %.
        """
        logits, doubt = outputs.astype(np.float64), 1 / (len(labels) + 2)
        observed = logits[self.indicators(labels)].sum() * (1 - doubt) + doubt * logits.mean(axis=1).sum()

        # The best temperature makes the expected logit equal the observed one, and the expectation falls as it rises.
        low, high = LOG_TEMPERATURES
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            too_sure = (replace(self, temperature=math.exp(middle)).estimates(logits) * logits).sum() > observed
            low, high = (middle, high) if too_sure else (low, middle)
        return replace(self, temperature=math.exp((low + high) / 2))

    @property
    def calibration(self) -> dict[str, float]:
        return {"temperature": self.temperature}

    def export_metadata(self) -> dict[str, Any]:
        return {"class_names": self.class_texts, "multi_label": False}

    def probabilities(self, encoded: Encoded) -> np.ndarray:
        return blanked(self.estimates(encoded.outputs), is_predicted(encoded.graph))

    def columns(self, estimates: np.ndarray) -> Columns:
        return {"prediction": self.cells(self.predicted(estimates)), "confidence": self.confidence(estimates)}

    def in_types_of(self: Self, graph: Graph) -> Self:
        given = dict(zip(graph.class_texts, graph.class_names, strict=True))
        kinds = {type(name) for name in graph.class_names}
        if kinds == {str} and given.keys() <= set(self.class_texts):
            return self.in_text()
        return replace(self, class_names=tuple(map(given.get, self.class_texts, self.class_names)))

    def in_text(self: Self) -> Self:
        return replace(self, class_names=self.class_texts)

    def correct(self, estimates: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(N,) true where the prediction is the label, in every class."""
        return (self.predicted(estimates) == labels).reshape(len(labels), -1).all(axis=1)

    def class_counts(self, estimates: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(3, C) per class: the nodes rightly given it, all that were given it, and all that have it."""
        claimed, actual = self.indicators(self.predicted(estimates)), self.indicators(labels)
        return np.array([(claimed & actual).sum(axis=0), claimed.sum(axis=0), actual.sum(axis=0)])

    def top_class(self, estimates: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N,) the probability of each node's likeliest class, and whether the node has that class."""
        return estimates.max(axis=1), self.indicators(labels)[np.arange(len(labels)), estimates.argmax(axis=1)]

    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        return {
            "accuracy": float(self.correct(estimates, labels).mean()),
            **self.f1_scores(self.class_counts(estimates, labels)),
            "calibration_error": calibration_error(*self.top_class(estimates, labels)),
        }

    def f1_scores(self, counts: np.ndarray) -> dict[str, float]:
        """From `class_counts`. A class that no node has, or is given, does not count."""
        hits, sizes = counts[0], counts[1] + counts[2]
        return {"f1_macro": float(np.mean(2 * hits[sizes > 0] / sizes[sizes > 0])) if sizes.any() else 0.0}

    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        """The statistics are the accuracy and, if an F1 picks the epochs, the class counts."""
        if self.metric == "accuracy":
            return {"accuracy": float(statistics[0])}
        f1 = self.f1_scores(statistics[1:].reshape(3, -1))[self.metric]
        return {self.metric: f1, "accuracy": float(statistics[0])}

    def test_lines(self, scores: dict[str, float], seconds: float) -> list[str]:
        return [f"Test set results: loss= {scores['loss']:.5f} accuracy= {scores['accuracy']:.5f} time= {seconds:.5f}"]

    @property
    def panels(self) -> Sequence[str]:
        return "curves", "calibration", "by_degree", "classes", "maps", "mistakes", "worth_labelling"

    def review(self, outcome: Outcome) -> ClassReview:
        return ClassReview(self, outcome)

    def claim(self, outputs: np.ndarray, class_number: int | None = None) -> ClassClaim:
        """With a threshold, the predicted class need not be the likeliest."""
        number = leading_classes(self, outputs[None])[0] if class_number is None else class_number
        return ClassClaim(self, outputs, number)

    def contest(self, graph: Graph, split: Split, config: ConfigGCN) -> Contest:
        from .baselines.nodes import NodeContest  # loads scikit-learn

        return NodeContest(self, graph, split, config)

    def baseline_targets(self, labels: np.ndarray) -> np.ndarray:
        return self.indicators(labels)

    @classmethod
    def outlook(cls, graph: Graph) -> ClassOutlook:
        return ClassOutlook(cls, graph)

    def _class_numbers(self, graph: Graph) -> np.ndarray:
        """This task's number for each of the graph's classes, which may be only some of them."""
        self._labels_to_score(graph)
        if not graph.class_texts:
            raise self._unfit(graph, "its labels are numbers, not classes")
        numbers = {name.casefold(): number for number, name in enumerate(self.class_texts)}  # as labels are read
        numbers |= {name: number for number, name in enumerate(self.class_texts)}
        if unknown := [name for name in graph.class_texts if name not in numbers and name.casefold() not in numbers]:
            raise self._unfit(graph, f"class {unknown[0]!r} is not among the model's")
        return np.array([numbers[name if name in numbers else name.casefold()] for name in graph.class_texts])
