"""One of two classes. Examples can be ranked by the rarer one, and a threshold says where that ranking is cut."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ...config import ConfigGCN
from ..labels import Labels
from .base import Columns, Objective
from .classes import Classes, has_rare_class
from .scores import RankingCurve
from .threshold import Thresholded

RANKING_METRICS = "average_precision", "auc"


@dataclass(frozen=True)
class TwoClasses(Thresholded, Classes):
    """`rare` is the number of the class that fewer training examples have."""

    name: ClassVar[str] = "two classes"
    metrics: ClassVar[tuple[str, ...]] = *Classes.metrics, *RANKING_METRICS

    rare: int = 1

    @staticmethod
    def suits(labels: Labels) -> bool:
        return len(labels.class_names) == 2

    @classmethod
    def of(cls, labels: Labels, train: np.ndarray | None, config: ConfigGCN) -> TwoClasses:
        seen = labels.known_among(train)
        target = cls(
            "average_precision" if has_rare_class(seen) else "accuracy", labels.class_names, labels.class_texts
        )
        return replace(target, rare=int(2 * seen.sum() <= len(seen)), chooses_threshold=has_rare_class(seen))

    def objective(self) -> Objective:
        from .objectives import MarginHistogram

        loss, statistics = super().objective()
        return loss, MarginHistogram(self.rare) if self.metric in RANKING_METRICS else statistics

    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        if self.metric not in RANKING_METRICS:
            return super().epoch_metrics(statistics)
        counts = statistics[1:].reshape(-1, 2)
        ranking = RankingCurve.of_bins(counts[:, self.rare], counts[:, 1 - self.rare])
        return {self.metric: ranking.scores().get(self.metric, 0.0), "accuracy": float(statistics[0])}

    def ranking(self, estimates: np.ndarray, labels: np.ndarray) -> RankingCurve:
        return RankingCurve.of(estimates[:, self.rare], labels == self.rare)

    def calibrated(self, outputs: np.ndarray, labels: np.ndarray) -> TwoClasses:
        target = super().calibrated(outputs, labels)
        return target._with_best_threshold(target.ranking(target.estimates(outputs), labels))

    def predicted(self, estimates: np.ndarray) -> np.ndarray:
        return np.where(estimates[:, self.rare] > self.threshold, self.rare, 1 - self.rare)

    def certainty(self, estimates: np.ndarray) -> np.ndarray:
        return self._certainties(estimates[:, self.rare])

    def export_metadata(self) -> dict[str, Any]:
        return super().export_metadata() | {"rare_class": self.class_texts[self.rare], "threshold": self.threshold}

    def columns(self, estimates: np.ndarray) -> Columns:
        return super().columns(estimates) | {f"p_{self.class_texts[self.rare]}": estimates[:, self.rare]}

    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        hits, given, actual = self.class_counts(estimates, labels)[:, self.rare].tolist()
        found = {"precision": hits / max(given, 1), "recall": hits / actual} if actual else {}
        return self.ranking(estimates, labels).scores() | found | super().scores(estimates, labels)

    @property
    def headline(self) -> Sequence[str]:
        if self.metric == "average_precision":
            return "average_precision", "precision", "recall", "auc", "accuracy"
        return tuple(dict.fromkeys((self.metric, "accuracy", "auc", "f1_macro")))

    @property
    def seeks_rare_class(self) -> bool:
        return self.metric in RANKING_METRICS or self.chooses_threshold

    @property
    def _thresholded(self) -> str:
        return f"the class {self.class_texts[self.rare]}"
