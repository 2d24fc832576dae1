"""What a model says about one node, in the form that an explanation takes apart and puts into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from ...errors import MindGCNError
from ...graph import UNLABELLED
from ...report.colouring import Colouring, on_a_scale
from ...system.amounts import amount, amount_form, chance
from ...system.wording import listing
from ...tasks.targets import Classification, Target, Thresholded

STEPS = 4  # of the scale that colours a few neighbours


@dataclass(frozen=True, eq=False)
class Explained:
    """A number, unless a subclass says otherwise. An effect is a change in the `score`, here in the user's units.

    Attributes:
        outputs: The network's for the node.
        asked: The class that the user has named, if any.
    """

    target: Target
    outputs: np.ndarray
    asked: str | None = None

    scale = "the prediction"  # what the score is
    key = (
        "effect: how much it adds to the prediction, in the label's units. without: the prediction once it is removed."
    )
    probability = None

    def __post_init__(self) -> None:
        names = list(map(str, self.target.class_names))
        if self.asked is not None and not names:
            raise MindGCNError(f"This model predicts {self.target}, not classes. Leave out --explain_class.")
        if self.asked is not None and self.asked not in names:
            raise MindGCNError(f"The model has no class {self.asked!r}. Choose from {listing(names)}.")

    @property
    def prediction(self) -> Any:
        return self.predictions(self.outputs[None])[0]

    @property
    def rule(self) -> str:
        """Where a threshold other than one half makes the predictions, a sentence that says so."""
        return self.target.rule("node") if isinstance(self.target, Thresholded) and self.target.threshold != 0.5 else ""

    def score(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        """The score for these outputs and, up to a factor, its gradient."""
        return self.predictions(outputs[None])[0], np.ones(len(outputs))

    def result(self, score: float) -> float:
        """The probability or the number that a score stands for."""
        return score

    def predictions(self, outputs: np.ndarray) -> list:
        """What the model says about other nodes."""
        return self.target.predicted(self.target.estimates(outputs)).tolist()

    def statement(self) -> str:
        cells = {
            name: amount(own[0]) for name, own in self.target.columns(self.target.estimates(self.outputs[None])).items()
        }
        return (
            "{prediction}, with a 90% interval from {low} to {high}" if cells.get("low") else "{prediction}"
        ).format(**cells)

    def result_text(self, result: float) -> str:
        return amount_form(max(abs(self.prediction), abs(result))).format(result)

    def effect_form(self, largest: float) -> str:
        """The format for effects of up to this size."""
        return amount_form(10 * largest, "+")

    def colours(self, predictions: Sequence[Any]) -> Colouring:
        """A blank stands for a node of a kind that has no prediction."""
        numbers = np.array([np.nan if number == "" else number for number in predictions])
        colours = on_a_scale(numbers, numbers[~np.isnan(numbers)], "", STEPS)
        return colours._replace(names={group: name for group, name in colours.names.items() if group != UNLABELLED})

    def text(self, value: Any) -> str:
        """A label or a prediction."""
        return amount(value) if isinstance(value, float) and not self.target.class_names else str(value)


class ExplainedClass(Explained):
    """Effects are in log-odds, which tell reasons apart even at a probability near 1."""

    target: Classification

    scale = "the log-odds"
    key = "effect: how much it adds to the log-odds of the class. without: the probability once it is removed."

    @property
    def prediction(self) -> Any:
        return self.target.class_names[self._number]

    @property
    def probability(self) -> float:  # type: ignore[override]
        return self.result(self.score(self.outputs)[0])

    def score(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        return self.target.log_odds(outputs, self._number)

    def result(self, score: float) -> float:
        return float(expit(score))

    def predictions(self, outputs: np.ndarray) -> list:
        return [self.target.class_names[number] for number in self._leading(outputs)]

    def statement(self) -> str:
        return f"class {self.prediction} with probability {chance(self.probability)}"

    def result_text(self, result: float) -> str:
        return chance(result)

    def effect_form(self, largest: float) -> str:
        return "{:+.2f}" if largest > 0.2 else "{:+.4f}"  # each of a hub's many neighbours counts for little

    def colours(self, predictions: Sequence[Any]) -> Colouring:
        numbers = {name: number for number, name in enumerate(self.target.class_names)}
        groups = [numbers.get(name, UNLABELLED) for name in predictions]
        names = {number: f"class {self.target.class_names[number]}" for number in sorted({*groups} - {UNLABELLED})}
        return Colouring(np.array(groups), names, "")

    @cached_property
    def _number(self) -> int:
        names = list(map(str, self.target.class_names))
        return self._leading(self.outputs[None])[0] if self.asked is None else names.index(self.asked)

    def _leading(self, outputs: np.ndarray) -> list[int]:
        """For each node the likeliest of the classes that it is given or, if it is given none, of all."""
        is_given = self.target.indicators(self.target.predicted(self.target.estimates(outputs)))
        return np.where(is_given | ~is_given.any(axis=1, keepdims=True), outputs, -np.inf).argmax(axis=1).tolist()


EXPLAINED = {Target: Explained, Classification: ExplainedClass}
