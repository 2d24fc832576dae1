"""What moved one node's prediction."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .explained import Explained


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
class Effects:
    """Why `node` gets its `prediction`.

    Ids and classes have the types that the graph gave them. With several kinds of node, an id is `kind:id`.

    Attributes:
        neighbours: Those with the largest effects, from the most in favour to the most against. `features` likewise.
        target_name: Which of several targets is explained, or blank.
        degree: How many neighbours the model draws on, by convolutions or through its features.
        links: The pairs of positions in `neighbours` that have an edge between them.
        sampled: Whether the numbers are estimates from a sample of the nodes beyond the neighbours.
        fixed_features: Whether features that come from the edges kept their values when an edge was removed.
    """

    node: Any
    label: Any
    explained: Explained
    target_name: str
    neighbours: tuple[Neighbour, ...]
    features: tuple[Feature, ...]
    degree: int
    links: tuple[tuple[int, int], ...]
    sampled: bool = False
    fixed_features: bool = False

    @property
    def prediction(self) -> Any:
        """The class that is explained, or the predicted number."""
        return self.explained.prediction

    @property
    def class_name(self) -> Any:
        """None for a number, as is `probability`."""
        return None if self.probability is None else self.prediction

    @property
    def probability(self) -> float | None:
        return self.explained.probability

    @property
    def headline(self) -> str:
        label = f"; its label is {self.explained.text(self.label)}" if self.label != "" else ""
        subject = f"{self.node}, {self.target_name}" if self.target_name else self.node
        return f"Node {subject}: {self.explained.statement()}{' (estimated)' if self.sampled else ''}{label}"

    @property
    def no_neighbours(self) -> str:
        """Why none is listed, if none is."""
        if self.degree:
            return (
                f"The node's {self.degree:,} neighbours act through the features, "
                "and are not measured one by one on a graph of this size"
            )
        return "The model uses no neighbour of this node"
