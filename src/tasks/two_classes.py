"""One of two classes. The nodes can be ranked by the rarer one, and a threshold says where that ranking is cut."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..graph import Graph
from .classes import Classes, has_rare_class
from .results import Columns
from .reviews import Outcome
from .reviews.classes import ClassReview
from .reviews.rare_class import RareClassReview
from .scores import Ranking
from .threshold import Thresholded

if TYPE_CHECKING:
    from ..framework import nn

RANKING_METRICS = "average_precision", "auc"
BY_ACCURACY = "calibration", "by_degree"  # panels


@dataclass(frozen=True)
class TwoClasses(Thresholded, Classes):
    """`rare` is the number of the class that fewer training nodes have."""

    name: ClassVar[str] = "two classes"
    metrics: ClassVar[tuple[str, ...]] = *Classes.metrics, *RANKING_METRICS

    rare: int = 1

    @classmethod
    def of(cls, graph: Graph, train: np.ndarray | None) -> TwoClasses:
        labels = cls._training_labels(graph, train)
        task = cls("average_precision" if has_rare_class(labels) else "accuracy", graph.class_names, graph.class_texts)
        return replace(task, rare=int(2 * labels.sum() <= len(labels)), chooses_threshold=has_rare_class(labels))

    def objective(self, use_kernels: bool = False) -> tuple[nn.Cell, nn.Cell]:
        from .objectives import MarginHistogram

        loss, statistics = super().objective(use_kernels)
        return loss, MarginHistogram(self.rare) if self.metric in RANKING_METRICS else statistics

    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        if self.metric not in RANKING_METRICS:
            return super().epoch_metrics(statistics)
        counts = statistics[1:].reshape(-1, 2)
        ranking = Ranking.of_bins(counts[:, self.rare], counts[:, 1 - self.rare])
        return {self.metric: ranking.scores().get(self.metric, 0.0), "accuracy": float(statistics[0])}

    def ranking(self, estimates: np.ndarray, labels: np.ndarray) -> Ranking:
        return Ranking.of(estimates[:, self.rare], labels == self.rare)

    def calibrated(self, outputs: np.ndarray, labels: np.ndarray) -> TwoClasses:
        task = super().calibrated(outputs, labels)
        return task._with_best_threshold(task.ranking(task.estimates(outputs), labels))

    def predicted(self, estimates: np.ndarray) -> np.ndarray:
        return np.where(estimates[:, self.rare] > self.threshold, self.rare, 1 - self.rare)

    def certainty(self, estimates: np.ndarray) -> np.ndarray:
        return self._certainties(estimates[:, self.rare])

    def export_metadata(self) -> dict[str, Any]:
        return super().export_metadata() | {"rare_class": self.class_texts[self.rare], "threshold": self.threshold}

    def columns(self, estimates: np.ndarray) -> Columns:
        return super().columns(estimates) | {f"p_{self.class_texts[self.rare]}": estimates[:, self.rare]}

    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        hits, claimed, actual = self.class_counts(estimates, labels)[:, self.rare].tolist()
        found = {"precision": hits / max(claimed, 1), "recall": hits / actual} if actual else {}
        return self.ranking(estimates, labels).scores() | found | super().scores(estimates, labels)

    @property
    def headline(self) -> Sequence[str]:
        if self.metric == "average_precision":
            return "average_precision", "precision", "recall", "auc", "accuracy"
        return tuple(dict.fromkeys((self.metric, "accuracy", "auc", "f1_macro")))

    def test_lines(self, scores: dict[str, float], seconds: float) -> list[str]:
        lines = super().test_lines(scores, seconds) + ([f"Test AUC: {scores['auc']:.5f}"] if "auc" in scores else [])
        if self.metric in scores and self.metric == "average_precision":
            found = " ".join(f"{name}= {scores[name]:.5f}" for name in ("average_precision", "precision", "recall"))
            name = self.class_texts[self.rare]
            lines.insert(0, f"Test results for the class {name}: {found} threshold= {self.threshold:.5f}")
        return lines

    @property
    def seeks_rare_class(self) -> bool:
        return self.metric in RANKING_METRICS or self.chooses_threshold

    @property
    def panels(self) -> Sequence[str]:
        """Accuracy and the confidence in the likelier class are near 100 % for any model of a rare class."""
        if not self.seeks_rare_class:
            return super().panels
        usual = (name for name in super().panels if name not in BY_ACCURACY)
        return "precision_recall", "top_nodes", "likeliest", *usual

    def review(self, outcome: Outcome) -> ClassReview:
        return RareClassReview(self, outcome) if self.seeks_rare_class else super().review(outcome)

    @property
    def _thresholded(self) -> str:
        return f"the class {self.class_texts[self.rare]}"
