"""Several targets at once. Labels are (n, T) floats with NaN for a blank: a number, or the number of a class."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, ClassVar

import numpy as np

from ...config import ConfigGCN
from ...graph import UNLABELLED
from ..labels import Labels
from .base import Cell, Columns, Objective, Target, unfit
from .scores import Metric
from .threshold import Thresholded

MIXED = "score"  # the mean of the targets' metrics, where those differ


@dataclass(frozen=True)
class Several(Target):
    """One network learns them all. Each has columns of its own in the outputs, the targets and the estimates.

    A target's own score is called `metric/name`. The plain `metric` is the mean over the targets.

    Attributes:
        labels_per_example: How many a training example has on average. Every label counts the same in the loss.
    """

    name: ClassVar[str] = "several"
    starts_at_zero: ClassVar[bool] = True

    names: tuple[str, ...] = ()
    parts: tuple[Target, ...] = ()
    labels_per_example: float = 1.0

    @classmethod
    def joining(cls, parts: Mapping[str, Target], labels: Labels, train: np.ndarray | None) -> Several:
        """Yes and no go by ROC AUC, which means the same for a rare yes as for a common one."""
        by_auc = [replace(part, metric="auc") if "auc" in part.metrics else part for part in parts.values()]
        known = ~np.isnan(labels.known_among(train))
        several = cls(MIXED, names=tuple(parts), labels_per_example=float(known.sum() / max(len(known), 1)) or 1.0)
        return several.with_parts(by_auc)

    def with_parts(self, parts: Sequence[Target]) -> Several:
        classes = tuple(
            f"{name}={text}" for name, part in zip(self.names, parts, strict=True) for text in part.class_texts
        )
        metric = parts[0].metric if len({part.metric for part in parts}) == 1 else MIXED
        return replace(self, metric=metric, class_names=classes, class_texts=classes, parts=tuple(parts))

    def configured(self, config: ConfigGCN) -> Several:
        several = self.with_parts([part.configured(replace(config, threshold=None)) for part in self.parts])
        return several if config.threshold is None else several.with_threshold(config.threshold)

    def with_threshold(self, threshold: float) -> Several:
        if not any(isinstance(part, Thresholded) for part in self.parts):
            return super().with_threshold(threshold)
        return self.with_parts(
            [part.with_threshold(threshold) if isinstance(part, Thresholded) else part for part in self.parts]
        )

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"parts": [part.as_json() for part in self.parts]}

    def __str__(self) -> str:
        return f"{len(self.parts)} targets"

    @cached_property
    def output_spans(self) -> list[slice]:
        return _spans([part.output_dim for part in self.parts])

    @cached_property
    def estimate_spans(self) -> list[slice]:
        return _spans([part.estimates(np.zeros((1, part.output_dim))).shape[1] for part in self.parts])

    @cached_property
    def _statistic_spans(self) -> list[slice]:
        return self._joint_objective()[2]

    def _joint_objective(self) -> tuple[Cell, Cell, list[slice]]:
        from .joint import Member, joint_objective

        widths = [part.targets(own, 1).shape[1] for part, _, own in self._known(np.zeros((1, len(self.parts))))]
        places = zip(self.parts, self.output_spans, _spans(widths), strict=True)
        return joint_objective([Member(*part.objective(), outputs, targets) for part, outputs, targets in places])

    def _known(self, labels: np.ndarray) -> Iterator[tuple[Target, np.ndarray, np.ndarray]]:
        """Each part, the rows that have its label, and those labels in its own form."""
        for part, column in zip(self.parts, labels.T, strict=True):
            rows = np.flatnonzero(~np.isnan(column))
            yield part, rows, _in_form_of(part, column[rows])

    # Training

    @property
    def output_dim(self) -> int:
        return self.output_spans[-1].stop

    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        """The parts' targets, and then a column for each part with the weight of the rows that have its label."""
        weight, blocks = weight / self.labels_per_example, []
        for part, rows, own in self._known(labels):
            blocks.append(_scattered(part.targets(own, weight), rows, len(labels), 0))
        return np.hstack([*blocks, weight * ~np.isnan(labels)])

    def objective(self) -> Objective:
        return self._joint_objective()[:2]

    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        """A part's statistics are means once they are divided by the weight of its labels, which come last."""
        places = zip(self.parts, self._statistic_spans, statistics[-len(self.parts) :], strict=True)
        found = [part.epoch_metrics(statistics[span] / weight)[part.metric] for part, span, weight in places if weight]
        return {self.metric: float(np.mean(found or 0))}

    def as_inputs(self, labels: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
        """A blank counts as the average, and one of two classes says it all."""
        blocks, titles = [], list[str]()
        for name, (part, rows, own) in zip(self.names, self._known(labels), strict=True):
            (values, texts), first = part.as_inputs(own), int(len(part.class_names) == 2)
            blocks.append(_scattered(values, rows, len(labels), values.sum(axis=0) / max(len(rows), 1))[:, first:])
            titles += [name + text.removeprefix("label") for text in texts[first:]]
        return np.hstack(blocks), tuple(titles)

    def agreement(self, one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
        found = [
            part.agreement(own, _in_form_of(part, other[rows, place]))
            for place, (part, rows, own) in enumerate(self._known(one + 0 * other))
            if len(rows)
        ]
        share, chance = np.mean(found or [(0, 0)], axis=0)
        return share, chance

    # Scoring

    def labels_of(self, labels: Labels) -> np.ndarray:
        """A target that the graph lacks is blank."""
        found = np.full((len(labels.known), len(self.parts)), np.nan)
        for own, part, column in zip(map(labels.of_target, self.names), self.parts, found.T, strict=True):
            if own.known.any():
                column[own.known] = part.labels_of(own)[own.known]
        if np.isnan(found).all():
            raise unfit(labels, f"it has none of the model's labels, such as {self.names[0]}")
        return found

    def calibrated(self, outputs: np.ndarray, labels: np.ndarray) -> Several:
        places = zip(self._known(labels), self.output_spans, strict=True)
        return self.with_parts(
            [part.calibrated(outputs[rows, span], own) if len(rows) else part for (part, rows, own), span in places]
        )

    @property
    def calibration(self) -> dict[str, float]:
        return self._by_name([part.calibration for part in self.parts])

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        places = zip(self.parts, self.output_spans, strict=True)
        return np.hstack([part.estimates(outputs[:, span]) for part, span in places])

    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        places = zip(self._known(labels), self.estimate_spans, strict=True)
        return self.joined(
            [part.scores(estimates[rows, span], own) if len(rows) else {} for (part, rows, own), span in places]
        )

    def joined(self, scores: Sequence[Mapping[str, float]]) -> dict[str, float]:
        """From each part's scores. The mean leaves out a target whose examples allow no score."""
        leading = [own[part.metric] for part, own in zip(self.parts, scores, strict=True) if part.metric in own]
        return ({self.metric: float(np.mean(leading))} if leading else {}) | self._by_name(scores)

    @property
    def headline(self) -> Sequence[str]:
        return self.metric, *(f"{part.metric}/{name}" for name, part in zip(self.names, self.parts, strict=True))

    def describe(self, metric: str | None = None) -> Metric:
        metric, _, name = (metric or self.metric).partition("/")
        described = self.parts[self.names.index(name)].describe(metric) if name else super().describe(metric)
        return described._replace(title=f"{described.title} of {name}" if name else f"mean {described.title}")

    def _by_name(self, found: Sequence[Mapping[str, float]]) -> dict[str, float]:
        return {f"{key}/{name}": own[key] for name, own in zip(self.names, found, strict=True) for key in own}

    # Predicting

    def each(self, estimates: np.ndarray) -> Iterator[tuple[str, Target, np.ndarray]]:
        """Each target's name, itself, and its columns of the estimates."""
        return zip(self.names, self.parts, (estimates[:, span] for span in self.estimate_spans), strict=True)

    def predicted(self, estimates: np.ndarray) -> np.ndarray:
        return np.column_stack([part.predicted(own) for _, part, own in self.each(estimates)]).astype(np.float64)

    def values(self, labels: np.ndarray) -> np.ndarray:
        columns = list(self.label_columns(labels).values())
        is_uniform = len({column.dtype for column in columns}) == 1
        return np.column_stack(columns if is_uniform else [column.astype(object) for column in columns])

    def label_columns(self, labels: np.ndarray, title: str = "label") -> Columns:
        columns = zip(self.names, self.parts, labels.T, strict=True)
        return {f"{name}_{title}": part.values(_in_form_of(part, column)) for name, part, column in columns}

    def columns(self, estimates: np.ndarray) -> Columns:
        own = {name: part.columns(each) for name, part, each in self.each(estimates)}
        return {f"{name}_{title}": cells for name in own for title, cells in own[name].items()}

    def spelled_like(self, labels: Labels | None) -> Several:
        given = [labels and labels.of_target(name) for name in self.names]
        return self.with_parts([part.spelled_like(own) for part, own in zip(self.parts, given, strict=True)])

    def probabilities(self, estimates: np.ndarray) -> np.ndarray:
        found = [part.probabilities(own) for _, part, own in self.each(estimates) if part.class_names]
        return np.hstack(found) if found else super().probabilities(estimates)

    def output_layer(self) -> Cell:
        from .joint import SideBySide

        return SideBySide([part.output_layer() for part in self.parts], self.output_spans)

    def export_metadata(self) -> dict[str, Any]:
        return {"targets": {name: part.export_metadata() for name, part in zip(self.names, self.parts, strict=True)}}


def _spans(widths: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


def _in_form_of(part: Target, column: np.ndarray) -> np.ndarray:
    return np.nan_to_num(column, nan=UNLABELLED).astype(int) if part.class_names else column


def _scattered(values: np.ndarray, rows: np.ndarray, count: int, others: Any) -> np.ndarray:
    whole = np.full((count, values.shape[1]), others, np.float64)
    whole[rows] = values
    return whole
