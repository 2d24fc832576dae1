"""Any number of labels for each node. Labels are (N, C) zeros and ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import expit, log_expit

from ..graph import UNLABELLED, Graph
from .homophily import MOST_PAIRS, Homophily, measure_homophily
from .outlook import MultiLabelOutlook
from .scores import Ranking
from .task import Metric
from .threshold import Thresholded

if TYPE_CHECKING:
    from ..framework import nn


@dataclass(frozen=True)
class Labels(Thresholded):
    """Accuracy asks for every label of a node to be right, which is too rare to choose by."""

    name: ClassVar[str] = "labels"
    metrics: ClassVar[tuple[str, ...]] = "f1_micro", "f1_macro", "accuracy"
    adjustments: ClassVar[dict[str, Any]] = {"monitor": "loss", "weight_decay": 0.0, "input_dropout": 0.1}

    @classmethod
    def of(cls, graph: Graph, train: np.ndarray | None) -> Labels:
        return cls("f1_micro", graph.class_names, graph.class_texts, chooses_threshold=True)

    def indicators(self, labels: np.ndarray) -> np.ndarray:
        return labels == 1

    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        return (2 * labels - 1) * np.float32(weight)

    def objective(self, use_kernels: bool = False) -> tuple[nn.Cell, nn.Cell]:
        from .objectives import LabelCounts, LabelLoss

        return LabelLoss(), LabelCounts()

    def calibrated(self, outputs: np.ndarray, labels: np.ndarray) -> Labels:
        task = super().calibrated(outputs, labels)
        return task._with_best_threshold(Ranking.of(task.estimates(outputs).ravel(), labels.ravel() == 1))

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        return expit(outputs / np.float32(self.temperature))

    def output_layer(self) -> nn.Cell:
        from ..framework import nn
        from .objectives import Affine

        return nn.SequentialCell(Affine(1 / self.temperature), nn.Sigmoid())

    def export_metadata(self) -> dict[str, Any]:
        return super().export_metadata() | {"multi_label": True, "threshold": self.threshold}

    def predicted(self, estimates: np.ndarray) -> np.ndarray:
        return (estimates > self.threshold).astype(np.int8)

    def confidence(self, estimates: np.ndarray) -> np.ndarray:
        return np.where(self.predicted(estimates), estimates, 1 - estimates).prod(axis=1)

    def certainty(self, estimates: np.ndarray) -> np.ndarray:
        return self._certainties(estimates).prod(axis=1)

    def log_odds(self, outputs: np.ndarray, number: int) -> tuple[float, np.ndarray]:
        return float(outputs[number] / self.temperature), np.eye(len(outputs))[number]

    def values(self, labels: np.ndarray) -> np.ndarray:
        return _joined(labels, self.class_names, tuple)

    def cells(self, labels: np.ndarray) -> np.ndarray:
        return _joined(labels, self.class_texts, ";".join)

    def labels_of(self, graph: Graph) -> np.ndarray:
        numbers, given = self._class_numbers(graph), np.asarray(graph.labels)
        labels = np.zeros((graph.num_nodes, self.output_dim), np.int8)
        labels[:, numbers] = given if given.ndim == 2 else given[:, None] == np.arange(len(numbers))
        labels[~graph.labelled] = UNLABELLED
        return labels

    def loss(self, outputs: np.ndarray, labels: np.ndarray) -> float:
        return float(-log_expit(np.where(labels == 1, outputs, -outputs)).sum(axis=1).mean())

    def f1_scores(self, counts: np.ndarray) -> dict[str, float]:
        hits, claimed, actual = counts.sum(axis=1).tolist()
        return {"f1_micro": 2 * hits / (claimed + actual or 1)} | super().f1_scores(counts)

    @property
    def headline(self) -> Sequence[str]:
        return tuple(dict.fromkeys((self.metric, *self.metrics)))

    def describe(self, metric: str | None = None) -> Metric:
        described = super().describe(metric)
        return described._replace(title="exact match") if described.title == "accuracy" else described

    def test_lines(self, scores: dict[str, float], seconds: float) -> list[str]:
        f1 = f"Test F1: micro= {scores['f1_micro']:.5f} macro= {scores['f1_macro']:.5f}"
        return [f1, *super().test_lines(scores, seconds)]

    @classmethod
    def outlook(cls, graph: Graph) -> MultiLabelOutlook:
        return MultiLabelOutlook(cls, graph)

    def homophily(self, graph: Graph, nodes: np.ndarray | None = None) -> Homophily | None:
        """Two nodes are alike if they have a label in common."""
        bits = np.packbits(graph.labels == 1, axis=1)

        def rates(sources: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
            one, other = np.random.default_rng(0).choice(sources, (2, min(100 * len(sources), MOST_PAIRS)))
            return (bits[sources] & bits[targets]).any(axis=1).mean(), (bits[one] & bits[other]).any(axis=1).mean()

        return measure_homophily(graph, nodes, rates)


def _joined(labels: np.ndarray, names: Sequence[Any], join: Callable[[list], Any]) -> np.ndarray:
    """(N,) the joined names of each row's labels. Rows repeat, so each distinct one is joined once."""
    bits = np.ascontiguousarray(np.packbits(labels == 1, axis=1))
    _, firsts, codes = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True)
    rows = (join([names[number] for number in np.flatnonzero(row == 1)]) for row in labels[firsts])
    return np.fromiter(rows, object, len(firsts))[codes]
