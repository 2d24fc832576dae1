"""Examples and a target, side by side."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..graph import Graph, Split
from .examples import Examples, examples_from_json, examples_type_of
from .examples.results import Encoded
from .targets import Target, target_from_json, target_of

if TYPE_CHECKING:
    from ..gcn import GCN

Part = TypeVar("Part")


@dataclass(frozen=True)
class Task:
    examples: Examples
    target: Target

    @classmethod
    def of(cls, graph: Graph, train: np.ndarray | None = None, config: ConfigGCN | None = None) -> Task:
        """The task that the graph poses. Only the labels of the examples `train`, or else all, set it up."""
        kind, config = examples_type_of(graph), config or ConfigGCN()
        try:
            return cls(kind.of(graph, train, config), target_of(kind.labels(graph), train, config))
        except MindGCNError as error:
            raise MindGCNError(f"{graph.name}: {error}") from None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Task:
        """Keys that `as_json` does not write are ignored."""
        return cls(examples_from_json(stored), target_from_json(stored))

    def as_json(self) -> dict[str, Any]:
        return self.target.as_json() | {"examples": self.examples.name, **vars(self.examples)}

    def __str__(self) -> str:
        return self.target.in_words(self.examples.noun)

    def with_target(self, target: Target) -> Task:
        return replace(self, target=target)

    @property
    def output_dim(self) -> int:
        """The width of the GCN's last layer."""
        return self.examples.vector_width or self.target.output_dim

    def network(self, config: ConfigGCN, input_dim: int) -> GCN:
        """The GCN, with the examples' readout if they have one."""
        from .readout import GCN, WithReadout

        sizes, readout = (config, input_dim, self.output_dim), self.examples.readout(self.target.output_dim)
        return GCN(*sizes) if readout is None else WithReadout(*sizes, readout)

    def test_scores(self, encoded: Encoded, split: Split) -> dict[str, float]:
        from .targets.objectives import loss_of

        target, scores = self.target, {}
        outputs, labels = self.examples.held_out(target, encoded, split, "test")
        if len(labels):
            scores = target.scores(target.estimates(outputs), labels)
            scores["loss"] = loss_of(target.objective()[0], outputs, target.targets(labels, 1 / len(labels)))
        return scores | self.examples.further_scores(encoded, split)


def split_for_task(graph: Graph, config: ConfigGCN) -> tuple[Graph, Split]:
    """See `Examples.split`."""
    return examples_type_of(graph).split(graph, config)


def part_for(parts: Mapping[Any, Part], half: Examples | Target | type[Examples]) -> Part:
    """How a layer above finds what it does for some examples or a target: the entry for the nearest of its classes."""
    return next(parts[each] for each in (half if isinstance(half, type) else type(half)).__mro__ if each in parts)
