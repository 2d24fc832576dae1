"""What the report asks of every task, and the answers that all tasks on nodes share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ...graph import Graph, Split
from ...system.wording import listing
from ..colouring import Colouring, colouring
from ..node_task import is_predicted
from ..results import Encoded
from ..sampling import at_most

MOST_JUDGED = 200_000  # a share measured on this many is right to a fifth of a point
PART_NAMES = {"train": "training", "val": "validation", "test": "test"}

Answer = dict[str, str | list[int]]  # by the title of a column: text, or the numbers of some classes


class Outcome(Protocol):
    """The part of a run's findings that is reviewed."""

    @property
    def graph(self) -> Graph: ...
    @property
    def split(self) -> Split: ...
    @property
    def estimates(self) -> np.ndarray: ...
    @property
    def scored(self) -> Encoded | None: ...
    @property
    def encoded(self) -> Encoded | None: ...


@dataclass(frozen=True, eq=False)
class Review(ABC):
    """It judges the test part or else the validation part, which may be empty too."""

    task: Any
    outcome: Outcome

    examples = "nodes"  # what the split consists of

    @property
    def graph(self) -> Graph:
        return self.outcome.graph

    @property
    def part(self) -> str:
        return "test" if len(self.outcome.split.test) else "val"

    @property
    def sizes(self) -> dict[str, int]:
        return {part: len(members) for part, members in self.outcome.split.parts().items()}

    @property
    def judged_in_words(self) -> str:
        """Blank if there is nothing to judge."""
        size = self.sizes[self.part]
        return f"the {size:,} {PART_NAMES[self.part]} {self.examples}" if size else ""

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.graph.undirected.indptr)

    @cached_property
    def drawable(self) -> np.ndarray:
        """(N,) true for the nodes that the maps show."""
        return is_predicted(self.graph)

    def colours(self, nodes: np.ndarray) -> Colouring:
        return colouring(self.graph, nodes)

    def names(self, nodes: np.ndarray) -> list[str]:
        return self.graph.id_texts[nodes].tolist()

    @abstractmethod
    def remarks(self) -> list[str]:
        """Sentences that help to read the scores."""

    @abstractmethod
    def details(self, nodes: np.ndarray) -> list[list[str]]:
        """A few lines about each node, for the reader who points at it."""


class NodeReview(Review):
    @cached_property
    def nodes(self) -> np.ndarray:
        """Those that the model is judged on."""
        return at_most(MOST_JUDGED, self.outcome.split.parts()[self.part])

    @property
    def judged_in_words(self) -> str:
        return (
            f"a random {MOST_JUDGED:,} of " if self.sizes[self.part] > MOST_JUDGED else ""
        ) + super().judged_in_words

    @cached_property
    def unlabelled(self) -> np.ndarray:
        """Those that get a prediction and have no label."""
        return np.flatnonzero(self.drawable & ~self.graph.labelled)

    @cached_property
    def judged(self) -> tuple[np.ndarray, np.ndarray]:
        return self.rows(self.nodes)

    def rows(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their estimates and their labels."""
        return self.outcome.estimates[nodes], np.asarray(self.graph.labels)[nodes]

    @abstractmethod
    def answers(self, nodes: np.ndarray) -> list[Answer]:
        """For each of any nodes: "Label", "Prediction", and last how sure that is."""

    def details(self, nodes: np.ndarray) -> list[list[str]]:
        texts, parts = self.graph.class_texts, np.full(len(nodes), "not in the split", object)
        for part, members in self.outcome.split.parts().items():
            parts[np.isin(nodes, members)] = f"{PART_NAMES[part]} node"

        def line(title: str, cell: str | list[int]) -> str:
            return f"{title}: {(cell if isinstance(cell, str) else listing([texts[at] for at in cell], 4)) or 'none'}"

        return [
            [*map(line, answer, answer.values()), f"Degree {degree:,} · {part}"]
            for answer, degree, part in zip(self.answers(nodes), self.degrees[nodes], parts, strict=True)
        ]
