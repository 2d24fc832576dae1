"""A graph made ready for training: its split, its task, prepared features, Â, and batches of tensors cut from them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .config import INPUT_SETTINGS, ConfigGCN
from .errors import MindGCNError
from .features import Preparation, fit_preparation
from .features.kinds import kind_of
from .features.prepared import PreparedGraph, block_cutter, padded
from .framework import Tensor
from .graph import Graph, Split
from .ops.product import as_tensor
from .tasks import Task
from .tasks.labels import Labels


class Batch(NamedTuple):
    inputs: tuple  # the network's arguments
    targets: Tensor  # from `Target.targets`


@dataclass(frozen=True, eq=False)
class Dataset:
    graph: Graph
    split: Split
    task: Task
    preparation: Preparation
    prepared: PreparedGraph
    _periods: dict[str, tuple[Graph, Split, PreparedGraph]] = field(default_factory=dict)  # what `during` has prepared

    @classmethod
    def of(cls, graph: Graph, split: Split, config: ConfigGCN) -> "Dataset":
        _check_hops(config)
        task = Task.of(graph, split.train, config)
        known, early = task.examples.known_at(graph, split, "train")
        needs_labels = config.spread_labels or (config.aggregates and graph.relations)
        labels = task.examples.labels_to_spread(task.target, known, early.train) if needs_labels else None
        preparation = fit_preparation(known, config, labels, kind_of(graph, int(graph.labelled.argmax())), graph)
        return cls(graph, split, task, preparation, PreparedGraph.of(graph, preparation, config))

    @property
    def config(self) -> ConfigGCN:
        return self.prepared.config

    @cached_property
    def labels(self) -> Labels:
        return self.task.examples.labels(self.graph)

    @property
    def steps_per_epoch(self) -> int:
        return self.task.examples.steps_per_epoch(self.split, self.config)

    def during(self, part: str) -> "Dataset":
        """The same data set as it was known by the end of the period "train", "val" or "test"."""
        if part not in self._periods:
            graph, split = self.task.examples.known_at(self.graph, self.split, part)
            if graph is self.graph:
                return self
            self._periods[part] = graph, split, PreparedGraph.of(graph, self.preparation, self.config)
        graph, split, prepared = self._periods[part]
        return Dataset(graph, split, self.task, self.preparation, replace(prepared, config=self.config))

    def with_config(self, config: ConfigGCN) -> "Dataset":
        """The same graph and split under other settings, preparing anew only what they change."""
        _check_hops(config)
        decisive = [*INPUT_SETTINGS]
        decisive += ["row_normalize"] if self.preparation.kind in ("counts", "mixed") else []
        decisive += ["directed"] if config.aggregates or config.spread_labels else []
        if self._differs(config, *decisive):
            return Dataset.of(self.graph, self.split, config)
        prepared, periods = replace(self.prepared, config=config), self._periods
        if self._differs(config, "directed", "self_loop_weight", "adjacency_norm", "learn_self_loop"):
            prepared, periods = replace(prepared, cutter=block_cutter(self.graph, config)), {}
        return replace(self, task=Task.of(self.graph, self.split.train, config), prepared=prepared, _periods=periods)

    def whole_batch(self, nodes: np.ndarray, training: bool) -> Batch:
        """The exact receptive field of these nodes."""
        receptive_field = self.prepared.receptive_field(nodes, whole=training and self.config.needs_whole_graph)
        inputs = self.prepared.fixed_inputs(receptive_field, for_gradient=training)
        return Batch(inputs, self.targets(nodes, 1 / len(nodes), len(nodes)))

    def targets(self, nodes: np.ndarray, weight: float, rows: int) -> Tensor:
        """Only the labels of `nodes` are read. Any further rows that the network returns get no weight."""
        return as_tensor(padded(self.task.target.targets(self.labels.values[nodes], weight), rows), np.float32)

    def _differs(self, config: ConfigGCN, *names: str) -> bool:
        return any(getattr(config, name) != getattr(self.config, name) for name in names)


def _check_hops(config: ConfigGCN) -> None:
    if config.spread_labels and config.hops:
        raise MindGCNError(
            "--spread_labels True gives each node its neighbours' labels, and a convolution would then hand a node its "
            "own label back. Add --hops 0 and --aggregates True, which propagate the inputs ahead of the network."
        )
