"""The reasons for one node's prediction, as text and as a picture."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ...report.text import text_table
from ...tasks.claims import Claim
from ..illustrated import Illustrated

MOST_LISTED = 8


class Neighbour(NamedTuple):
    id: Any
    effect: float  # by how much the log-odds of the class, or the predicted number, fall without its edge
    without: float  # the probability of the class then, or the number
    prediction: Any  # its own; "" if it is of a kind that has none
    label: Any  # "" if it has none


class Feature(NamedTuple):
    name: str  # a column of categories is one feature, whose value is the category
    effect: float  # the fall when no node has it, or all have the average
    without: float
    value: str  # the explained node's own


@dataclass(frozen=True, repr=False)
class Explanation(Illustrated):
    """Why `node` gets its `prediction`. Print it, display it in a notebook, or save its picture.

    Ids and classes have the types that the graph gave them. With several kinds of node, an id is `kind:id`.

    Attributes:
        neighbours: Those with the largest effects, from the most in favour to the most against. `features` likewise.
        degree: How many neighbours the model draws on, by convolutions or through its features.
        links: The pairs of positions in `neighbours` that have an edge between them.
        sampled: Whether the numbers are estimates from a sample of the nodes beyond the neighbours.
        fixed_features: Whether features that come from the edges kept their values when an edge was removed.
    """

    node: Any
    label: Any
    claim: Claim
    neighbours: tuple[Neighbour, ...]
    features: tuple[Feature, ...]
    degree: int
    links: tuple[tuple[int, int], ...]
    sampled: bool = False
    fixed_features: bool = False

    @property
    def prediction(self) -> Any:
        """The class that is explained, or the predicted number."""
        return self.claim.prediction

    @property
    def class_name(self) -> Any:
        """None for a number, as is `probability`."""
        return None if self.probability is None else self.prediction

    @property
    def probability(self) -> float | None:
        return self.claim.probability

    @property
    def headline(self) -> str:
        label = f"; its label is {self.claim.text(self.label)}" if self.label != "" else ""
        return f"Node {self.node}: {self.claim.statement()}{' (estimated)' if self.sampled else ''}{label}"

    @property
    def no_neighbours(self) -> str:
        """Why none is listed, if none is."""
        if self.degree:
            return (
                f"The node's {self.degree:,} neighbours act through the features, "
                "and are not measured one by one on a graph of this size"
            )
        return "The model uses no neighbour of this node"

    def __repr__(self) -> str:
        neighbours, features, rule = (
            _strongest(self.neighbours),
            _strongest(self.features),
            self.claim.task.threshold_rule,
        )
        notes = [self.claim.key]
        if self.sampled:
            notes.append("The node reaches so many others that those beyond its neighbours were sampled.")
        if self.fixed_features and neighbours:
            notes.append("A neighbour's effect leaves out what it adds to the features that come from the edges.")
        parts = [
            "\n".join(f"{_one_line(sentence)}." for sentence in (self.headline, rule) if sentence),
            self._table((f"Neighbour ({len(neighbours)} of {self.degree:,})", "prediction", "label"), neighbours)
            or f"{self.no_neighbours}.",
            self._table(("Feature", "this node"), features) or "No feature moves this prediction.",
        ]
        return "\n\n".join([*parts, "\n".join(notes)])

    def png(self) -> bytes:
        from ...report.neighbourhood import neighbourhood_picture

        return neighbourhood_picture(self)

    def _table(self, titles: tuple[str, ...], reasons: list) -> str:
        if not reasons:
            return ""
        claim, rows = self.claim, [(titles[0], "effect", "without", *titles[1:])]
        form = claim.effect_form(max(abs(reason.effect) for reason in reasons))
        for name, effect, without, *rest in reasons:
            cells = (name, form.format(effect), claim.result_text(without), *map(claim.text, rest))
            rows.append(tuple(map(_one_line, cells)))
        columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
        return text_table(list(zip(*columns, strict=True)), flush_right=(1, 2))


def _strongest(reasons: tuple) -> list:
    """The MOST_LISTED with the largest effects in either direction, in their given order."""
    chosen = sorted(reasons, key=lambda reason: -abs(reason.effect))[:MOST_LISTED]
    return [reason for reason in reasons if reason in chosen]


def _one_line(value: Any) -> str:
    return "".join(character if character.isprintable() else " " for character in str(value))
