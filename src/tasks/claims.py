"""What a model says about one node, in the form that an explanation takes apart and puts into words."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from ..graph import UNLABELLED
from .colouring import Colouring, on_a_scale
from .formatting import amount, amount_form, chance

STEPS = 4  # of the scale that colours a few neighbours


@dataclass(frozen=True, eq=False)
class Claim(ABC):
    """`outputs` are the network's for the node. An effect is a change in the `score`."""

    task: Any
    outputs: np.ndarray

    scale: ClassVar[str]  # what the score is
    key: ClassVar[str]  # how to read a table of effects

    @property
    @abstractmethod
    def prediction(self) -> Any:
        """The class or the number that is explained."""

    @property
    def probability(self) -> float | None:
        return None

    @abstractmethod
    def score(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        """The score for these outputs and, up to a factor, its gradient."""

    @abstractmethod
    def result(self, score: float) -> float:
        """The probability or the number that a score stands for."""

    @abstractmethod
    def predictions(self, outputs: np.ndarray) -> list:
        """What the model says about other nodes."""

    @abstractmethod
    def statement(self) -> str: ...

    @abstractmethod
    def result_text(self, result: float) -> str: ...

    @abstractmethod
    def effect_form(self, largest: float) -> str:
        """The format for effects of up to this size."""

    @abstractmethod
    def colours(self, predictions: Sequence[Any]) -> Colouring:
        """A blank stands for a node of a kind that has no prediction."""

    def text(self, value: Any) -> str:
        """A label or a prediction."""
        return str(value)


@dataclass(frozen=True, eq=False)
class ClassClaim(Claim):
    """Effects are in log-odds, which tell reasons apart even at a probability near 1."""

    number: int

    scale = "the log-odds"
    key = "effect: how much it adds to the log-odds of the class. without: the probability once it is removed."

    @property
    def prediction(self) -> Any:
        return self.task.class_names[self.number]

    @property
    def probability(self) -> float:
        return self.result(self.score(self.outputs)[0])

    def score(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        return self.task.log_odds(outputs, self.number)

    def result(self, score: float) -> float:
        return float(expit(score))

    def predictions(self, outputs: np.ndarray) -> list:
        return [self.task.class_names[number] for number in leading_classes(self.task, outputs)]

    def statement(self) -> str:
        return f"class {self.prediction} with probability {chance(self.probability)}"

    def result_text(self, result: float) -> str:
        return chance(result)

    def effect_form(self, largest: float) -> str:
        return "{:+.2f}" if largest > 0.2 else "{:+.4f}"  # each of a hub's many neighbours counts for little

    def colours(self, predictions: Sequence[Any]) -> Colouring:
        numbers = {name: number for number, name in enumerate(self.task.class_names)}
        groups = [numbers.get(name, UNLABELLED) for name in predictions]
        names = {number: f"class {self.task.class_names[number]}" for number in sorted({*groups} - {UNLABELLED})}
        return Colouring(np.array(groups), names, "")


@dataclass(frozen=True, eq=False)
class NumberClaim(Claim):
    """Effects are in the user's units."""

    scale = "the prediction"
    key = (
        "effect: how much it adds to the prediction, in the label's units. without: the prediction once it is removed."
    )

    @property
    def prediction(self) -> float:
        return self.predictions(self.outputs[None])[0]

    def score(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        return self.predictions(outputs[None])[0], np.ones(1)

    def result(self, score: float) -> float:
        return score

    def predictions(self, outputs: np.ndarray) -> list:
        return self.task.predicted(self.task.estimates(outputs)).tolist()

    def statement(self) -> str:
        prediction, low, high = map(amount, self.task.estimates(self.outputs[None])[0])
        return f"{prediction}, with a 90% interval from {low} to {high}" if low else prediction

    def result_text(self, result: float) -> str:
        return amount_form(max(abs(self.prediction), abs(result))).format(result)

    def effect_form(self, largest: float) -> str:
        return amount_form(10 * largest, "+")

    def colours(self, predictions: Sequence[Any]) -> Colouring:
        numbers = np.array([np.nan if number == "" else number for number in predictions])
        colours = on_a_scale(numbers, numbers[~np.isnan(numbers)], "", STEPS)
        return colours._replace(names={group: name for group, name in colours.names.items() if group != UNLABELLED})

    def text(self, value: Any) -> str:
        return amount(value) if isinstance(value, float) else str(value)


def leading_classes(task: Any, outputs: np.ndarray) -> list[int]:
    """For each node the likeliest of the classes that it is given or, if it is given none, of all."""
    is_given = task.indicators(task.predicted(task.estimates(outputs)))
    return np.where(is_given | ~is_given.any(axis=1, keepdims=True), outputs, -np.inf).argmax(axis=1).tolist()
