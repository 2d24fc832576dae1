"""The labels that a baseline may see: those of the training and validation nodes, and no others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from ...graph import Matrix, Split
from ...tasks.labels import Labels
from ...tasks.targets import Classes, Classification, Numbers, Target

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

    target: Classification | Numbers
    split: Split
    targets: np.ndarray
    val_labels: np.ndarray

    @classmethod
    def of(cls, target: Classification | Numbers, labels: Labels, split: Split) -> "VisibleLabels":
        return cls(target, split, _learned(target, labels.values[split.train]), labels.values[split.val])

    @property
    def val_targets(self) -> np.ndarray:
        return _learned(self.target, self.val_labels)

    @property
    def has_classes(self) -> bool:
        return isinstance(self.target, Classification)

    @property
    def exclusive(self) -> bool:
        """Whether each node has exactly one class."""
        return isinstance(self.target, Classes)

    def outputs(self, means: np.ndarray) -> np.ndarray:
        """From expected values of the targets, which for classes are probabilities."""
        if not self.has_classes:
            return means
        return (np.log if self.exclusive else logit)(means.astype(np.float64).clip(LEAST_SHARE, 1 - LEAST_SHARE))

    def calibrated(self, val_outputs: np.ndarray) -> Target:
        """With the threshold or the intervals that suit these outputs, found as for the network."""
        return self.target.calibrated(val_outputs, self.val_labels) if len(self.val_labels) else self.target


def _learned(target: Classification | Numbers, labels: np.ndarray) -> np.ndarray:
    return target.indicators(labels) if isinstance(target, Classification) else target.as_inputs(labels)[0]
