"""What `inspect` says about a graph's target before any training: its split, and whether the edges should help."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..config import ConfigGCN
from ..graph import Graph, Split
from ..splits.drawing import split_of
from .formatting import amount
from .homophily import Homophily


@dataclass(frozen=True, eq=False)
class Outlook(ABC):
    """`task_type` is the class of the task, since the graph may be one on which no task can be set up."""

    task_type: Any
    graph: Graph

    examples: ClassVar[str]  # what the split consists of

    @property
    def has_target(self) -> bool:
        return True

    @abstractmethod
    def split(self, config: ConfigGCN) -> Split: ...

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """By title, what the edges say about the target."""

    @abstractmethod
    def remarks(self) -> list[str]:
        """What those facts mean for a GCN."""


class NodeOutlook(Outlook):
    """For labels on nodes, and for a graph that has no target yet."""

    examples = "nodes"
    title: ClassVar[str]  # of the line that has the `summary`
    alike: ClassVar[str]  # what neighbours do if their labels are alike
    homophily_title: ClassVar[str]
    homophily_rule: ClassVar[str] = ""

    @abstractmethod
    def summary(self) -> str:
        """The labels in a few words. There must be some."""

    def distribution(self) -> np.ndarray | None:
        """The values to draw a histogram of, if that suits the labels."""
        return None

    def split(self, config: ConfigGCN) -> Split:
        return split_of(self.graph, config)

    @property
    def has_target(self) -> bool:
        return bool(self.graph.labelled.any())

    def facts(self) -> dict[str, str]:
        if not (measured := self._homophily):
            return {}
        edges = f"{measured.edges:,} sampled edges" if measured.sampled else "edges"
        between = "" if self.graph.labelled.all() else " between labelled nodes"
        name, how = self.homophily_title, self.homophily_rule
        return {name: f"{measured.share:.1%} of {edges}{between}{how}; {measured.chance:.1%} by chance"}

    def remarks(self) -> list[str]:
        remarks = [] if self.graph.num_edges else ["Without edges a GCN is an ordinary neural network on the features."]
        if not self.has_target:
            return [
                *remarks,
                "There are no labels. To train, name the column or attribute to predict with --label, "
                "or predict missing edges with --task links.",
            ]
        if self._homophily:
            return [_verdict(self._homophily, self.alike)]
        return remarks or ["No edge joins two labelled nodes, so it is not known whether neighbours are alike."]

    @cached_property
    def _homophily(self) -> Homophily | None:
        return self.task_type.of(self.graph, None).homophily(self.graph) if self.has_target else None


class ClassOutlook(NodeOutlook):
    title, alike, homophily_title = "Classes", "share a class", "Same class"

    def summary(self) -> str:
        return f"{self.graph.num_classes:,}"


class MultiLabelOutlook(ClassOutlook):
    def summary(self) -> str:
        return f"{super().summary()}, several per node"


class NumberOutlook(NodeOutlook):
    title, alike, homophily_title = "Target", "have like numbers", "Alike"
    homophily_rule = " stay on one side of the median"

    def summary(self) -> str:
        numbers = self.distribution()
        least, median, most = map(amount, np.quantile(numbers, (0, 0.5, 1)))
        return f"a number from {least} to {most}, median {median}, mean {amount(numbers.mean())}"

    def distribution(self) -> np.ndarray:
        return np.asarray(self.graph.labels)[self.graph.labelled]


def _verdict(measured: Homophily, alike: str) -> str:
    if measured.chance == 1:
        return f"All linked labelled nodes {alike}, so the edges say nothing about the label yet."
    if measured.adjusted >= 0.5:
        return f"Neighbours usually {alike}. A GCN averages over neighbours, so the edges should help a lot."
    if measured.adjusted >= 0.15 or measured.share > 1.5 * measured.chance:
        return f"Neighbours {alike} more often than by chance. The edges should help a GCN somewhat."
    if measured.adjusted >= -0.15:
        return (
            f"Neighbours {alike} about as often as by chance. Averaging over them can blur a node's own "
            "features, so check the GCN against a model without edges."
        )
    return (
        "Neighbours tend to differ in their label. That can be a signal too, but a GCN then needs to keep a node's own "
        "features apart from its neighbours'."
    )
