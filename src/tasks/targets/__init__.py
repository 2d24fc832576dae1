"""What is asked about each example. `Target` says what a target owns, and each kind has a file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...config import ConfigGCN
from ..labels import Labels
from .base import Target, stored_fields
from .classes import Classes
from .classification import Classification
from .multi_label import MultiLabel
from .numbers import Numbers
from .ranking import Ranking
from .several import Several
from .threshold import Thresholded
from .two_classes import TwoClasses

__all__ = [
    "Classes",
    "Classification",
    "MultiLabel",
    "Numbers",
    "Ranking",
    "Several",
    "Target",
    "Thresholded",
    "TwoClasses",
]

TARGETS: list[type[Target]] = [Ranking, Numbers, MultiLabel, TwoClasses, Classes]  # the first that suits is taken


def target_of(labels: Labels, train: np.ndarray | None = None, config: ConfigGCN | None = None) -> Target:
    """Only the labels of the examples `train`, or else all, set it up."""
    config = config or ConfigGCN()

    def single(column: Labels) -> Target:
        return next(each for each in TARGETS if each.suits(column)).of(column, train, config)

    parts = {name: single(column) for name, column in labels.by_target.items()}
    return (Several.joining(parts, labels, train) if parts else single(labels)).configured(config)


def target_from_json(stored: Mapping[str, Any]) -> Target:
    if stored["task"] == Several.name:
        return Several(**stored_fields(Several, stored)).with_parts([*map(target_from_json, stored["parts"])])
    kind = {each.name: each for each in TARGETS}[stored["task"]]
    return kind(**stored_fields(kind, stored))
