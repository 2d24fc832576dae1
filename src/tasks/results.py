"""What passes between a task and the code that runs the network for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..features import Preparation
from ..graph import Graph, Matrix, Split

Arrays = dict[str, np.ndarray]
Columns = dict[str, np.ndarray]


class Encoded(NamedTuple):
    """One pass of a trained network over a whole graph."""

    graph: Graph
    preparation: Preparation
    features: Matrix  # (N, F) as the network took them
    hidden: np.ndarray  # (N, H) what its last layer read
    outputs: np.ndarray  # (N, output_dim)
    weights: Arrays  # also those of the task's own head


class Question(NamedTuple):
    """What is asked of a model, beyond its usual predictions."""

    top: int | None = None  # so many likely new neighbours of each node
    pairs: Any = None  # a score for each row of this table: a path, a data frame, or pairs of ids
    per_node: bool = False  # a row for each node, since columns such as its vector will be added


class Exam(NamedTuple):
    """Something to score a saved model on: it is shown `graph`, and asked for the test part of `split`."""

    graph: Graph
    split: Split
    description: str


class SharedNeighbour(NamedTuple):
    id: Any
    effect: float  # by how much the pair's score falls without its edges to the two ends
    without: float  # the score then
    degree: int


@dataclass(frozen=True, repr=False)
class PairReasons:
    """Why two nodes have their score. Ids have the graph's types, or are `kind:id` if it has several kinds.

    Attributes:
        is_linked: Whether they have an edge already, in either direction. The score does not count that edge.
        shared: How many neighbours they share.
        neighbours: Those that say the most, from the largest effect to the smallest.
        distance: The steps between them, or None if a short search finds no path.
        feature_cosine: None if the nodes have no features.
    """

    ends: tuple[Any, ...]
    degrees: tuple[int, ...]
    score: float
    is_linked: bool
    shared: int
    neighbours: tuple[SharedNeighbour, ...]
    distance: int | None
    feature_cosine: float | None


class Draw(NamedTuple):
    """The examples of one step."""

    prepared: Any  # the PreparedGraph as this step sees it
    nodes: np.ndarray  # whose outputs it needs, each once
    targets: Callable[[int], Any]  # the loss's tensors, given the number of output rows with their padding
    share: float  # of the epoch's examples that all workers together cover in this step
    seed: int  # for sampling neighbours


class Sampler(Protocol):
    """The steps of an epoch. They have the same number and the same shapes of targets in every epoch."""

    def __len__(self) -> int: ...

    def epoch(self, seed: int) -> Iterator[Draw]: ...
