"""The reasons for one node's prediction, as text and as a picture."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from ...report.text import text_table

MOST_LISTED = 8


class Neighbour(NamedTuple):
    id: Any
    effect: float  # by how much the log-odds of the class fall without its edge
    without: float  # the probability of the class then
    prediction: Any  # its own most probable class
    label: Any  # "" if it has none


class Feature(NamedTuple):
    name: str  # a column of categories is one feature, whose value is the category
    effect: float  # by how much the log-odds of the class fall when no node has it, or all have the average
    without: float
    value: str  # the explained node's own


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why `node` has `probability` of being `class_name`. Print it, display it in a notebook, or save its picture.

    Ids and classes have the types that the graph gave them.

    Attributes:
        neighbours: Those with the largest effects, from the most in favour to the most against. `features` likewise.
        degree: How many neighbours the model aggregates from.
        links: The pairs of positions in `neighbours` that have an edge between them.
        sampled: Whether the numbers are estimates from a sample of the nodes beyond the neighbours.
    """

    node: Any
    label: Any
    class_name: Any
    probability: float
    class_names: tuple[Any, ...]
    neighbours: tuple[Neighbour, ...]
    features: tuple[Feature, ...]
    degree: int
    links: tuple[tuple[int, int], ...]
    sampled: bool

    @property
    def headline(self) -> str:
        label = f"; its label is {self.label}" if self.label != "" else ""
        probability = _percent(self.probability) + (" (estimated)" if self.sampled else "")
        return f"Node {self.node}: class {self.class_name} with probability {probability}{label}"

    def __repr__(self) -> str:
        neighbours, features = _strongest(self.neighbours), _strongest(self.features)
        parts = [
            _table((f"Neighbour ({len(neighbours)} of {self.degree:,})", "prediction", "label"), neighbours)
            or "The model uses no neighbour of this node.",
            _table(("Feature", "this node"), features) or "No feature moves this prediction.",
            "effect: how much it adds to the log-odds of the class. without: the probability once it is removed.",
        ]
        if self.sampled:
            parts[-1] += "\nThe node reaches so many others that those beyond its neighbours were sampled."
        return "\n\n".join([f"{_one_line(self.headline)}.", *parts])

    def png(self) -> bytes:
        from ...report.neighbourhood import neighbourhood_picture

        return neighbourhood_picture(self._in_text())

    def save(self, path: str | os.PathLike) -> None:
        """Write the picture as PNG."""
        from ...report.figures import save_picture

        save_picture(Path(path), self.png())

    def _in_text(self) -> "Explanation":
        neighbours = tuple(
            each._replace(id=str(each.id), prediction=str(each.prediction), label=str(each.label))
            for each in self.neighbours
        )
        own: dict[str, Any] = {name: str(getattr(self, name)) for name in ("node", "label", "class_name")}
        return replace(self, neighbours=neighbours, class_names=tuple(map(str, self.class_names)), **own)

    def _repr_html_(self) -> str:
        from ...report.templating import render

        return render("explanation.html", text=repr(self), headline=self.headline, picture=self.png())


def _strongest(reasons: tuple) -> list:
    """The MOST_LISTED with the largest effects in either direction, in their given order."""
    chosen = sorted(reasons, key=lambda reason: -abs(reason.effect))[:MOST_LISTED]
    return [reason for reason in reasons if reason in chosen]


def _table(titles: tuple[str, ...], reasons: list) -> str:
    if not reasons:
        return ""
    rows = [(titles[0], "effect", "without", *titles[1:])]
    largest = max(abs(reason.effect) for reason in reasons)
    decimals = 2 if largest > 0.2 else 4  # each of a hub's many neighbours counts for little
    for name, effect, without, *rest in reasons:
        rows.append(
            (
                _one_line(name),
                f"{effect:+.{decimals}f}".rjust(decimals + 4),
                _percent(without).rjust(7),
                *map(_one_line, rest),
            )
        )
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return text_table(list(zip(*columns, strict=True)))


def _percent(probability: float) -> str:
    return ">99.9%" if probability > 0.999 else "<0.1%" if probability < 0.001 else f"{probability:.1%}"


def _one_line(value: Any) -> str:
    return "".join(character if character.isprintable() else " " for character in str(value))
