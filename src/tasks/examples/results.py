"""What passes between a kind of example and the code that runs the network for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from ...features import Preparation
from ...graph import Graph, Matrix, Split
from ..targets.base import Columns

if TYPE_CHECKING:
    from ...features.prepared import PreparedGraph
    from ...framework import Tensor

Arrays: TypeAlias = dict[str, np.ndarray]
Rows: TypeAlias = np.ndarray | slice

PART_NAMES = {"train": "training", "val": "validation", "test": "test"}


class Encoded(NamedTuple):
    """One pass of a trained GCN over a whole graph."""

    graph: Graph
    preparation: Preparation
    features: Matrix  # (N, F) as it took them
    hidden: np.ndarray  # (N, H) what its last layer read
    outputs: np.ndarray  # a row for each node
    weights: Arrays  # also those of any readout


class Question(NamedTuple):
    """What is asked of a model, beyond its usual predictions."""

    top: int | None = None  # so many likely new neighbours of each node
    pairs: Any = None  # a score for each row of this table: a path, a data frame, or pairs of ids
    per_node: bool = False  # a row for each node, since columns such as its vector will be added
    split: Split | None = None  # a column that names each example's part of it
    in_text: bool = False  # ids and classes as a file spells them, and not in the graph's types


class Table(NamedTuple):
    """Predictions for the examples `rows` or, if they `are_nodes`, for those nodes."""

    columns: Columns
    subject: str  # the rows in a word, such as "pairs"
    rows: Rows = slice(None)
    are_nodes: bool = False


class TestSet(NamedTuple):
    """Something to score a saved model on: it is shown `graph`, and asked for the test part of `split`."""

    graph: Graph
    split: Split
    description: str


class TrainingData(Protocol):
    """What a sampler may read of a `Dataset`."""

    @property
    def graph(self) -> Graph: ...
    @property
    def split(self) -> Split: ...
    @property
    def preparation(self) -> Preparation: ...
    @property
    def prepared(self) -> PreparedGraph: ...


class Draw(NamedTuple):
    """The examples of one step."""

    prepared: PreparedGraph  # as this step sees it
    nodes: np.ndarray  # whose rows of the GCN's result it needs, each once
    targets: Callable[[int], Tensor]  # from `Target.targets`; without a readout, padded to the given number of rows
    share: float  # of the epoch's examples that all workers together cover in this step
    seed: int  # for sampling neighbours
    for_readout: Callable[[], dict[str, Tensor]] | None = None


class Sampler(Protocol):
    """The steps of an epoch. They have the same number and the same shapes of tensors in every epoch."""

    def __len__(self) -> int: ...

    def epoch(self, seed: int) -> Iterator[Draw]: ...
