"""The labels that a baseline may see: those of the training and validation nodes, and no others."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from ...graph import Graph, Matrix, Split
from ..node_task import NodeTask

LEAST_SHARE = 1e-9  # keeps the logarithm finite


class Rows(NamedTuple):
    """The features of the nodes in each part of a split."""

    train: Matrix
    val: Matrix
    test: Matrix


@dataclass(frozen=True, eq=False)
class VisibleLabels:
    """A baseline returns outputs, as the network would, for the validation nodes and then the test nodes.

    `targets` has a row for each training node: true under its classes, or its number on the scale of the outputs.
    """

    task: Any
    split: Split
    targets: np.ndarray
    val_labels: np.ndarray

    @classmethod
    def of(cls, task: NodeTask, graph: Graph, split: Split) -> "VisibleLabels":
        labels = np.asarray(graph.labels)
        return cls(task, split, task.baseline_targets(labels[split.train]), labels[split.val])

    @property
    def has_classes(self) -> bool:
        return self.targets.dtype == bool

    @property
    def exclusive(self) -> bool:
        """Whether each node has exactly one class."""
        return self.has_classes and self.val_labels.ndim == 1

    def outputs(self, means: np.ndarray) -> np.ndarray:
        """From expected values of the targets, which for classes are probabilities."""
        if not self.has_classes:
            return means
        return (np.log if self.exclusive else logit)(means.astype(np.float64).clip(LEAST_SHARE, 1 - LEAST_SHARE))

    def calibrated(self, val_outputs: np.ndarray) -> NodeTask:
        """The task with the threshold or the intervals that suit these outputs, found as for the network."""
        return self.task.calibrated(val_outputs, self.val_labels) if len(self.val_labels) else self.task
