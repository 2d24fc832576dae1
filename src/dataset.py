"""A graph made ready for the network: prepared features, Â, the split, and batches of tensors cut from them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .config import ConfigGCN
from .features import Preparation, fit_preparation
from .features.prepared import PreparedGraph, block_cutter, padded
from .framework import Tensor
from .graph import Graph, Split
from .ops.product import as_tensor, row_count


class Batch(NamedTuple):
    inputs: tuple  # the network's arguments: blocks, features and, to learn λ, degrees
    targets: Tensor  # as metrics.py describes them


@dataclass(frozen=True, eq=False)
class Dataset:
    graph: Graph
    split: Split
    preparation: Preparation
    prepared: PreparedGraph

    @classmethod
    def of(cls, graph: Graph, split: Split, config: ConfigGCN) -> "Dataset":
        preparation = fit_preparation(graph, row_normalize=config.row_normalize)
        return cls(graph, split, preparation, PreparedGraph.of(graph, preparation, config))

    def with_config(self, config: ConfigGCN) -> "Dataset":
        """The same graph and split under other settings, preparing anew only what they change."""
        prepared = self.prepared
        if config.row_normalize != prepared.config.row_normalize and self.preparation.kind in ("counts", "mixed"):
            return Dataset.of(self.graph, self.split, config)
        return replace(self, prepared=PreparedGraph(config, prepared.features, block_cutter(self.graph, config)))

    @property
    def labels(self) -> np.ndarray:
        assert self.graph.labels is not None  # or there would be no split
        return self.graph.labels

    def whole_graph_batches(self) -> tuple[Batch, Batch]:
        """The exact receptive fields of the training nodes and of the validation nodes."""
        prepared, train, val = self.prepared, self.split.train, self.split.val
        learning = prepared.fixed_inputs(
            prepared.field(train, whole=prepared.config.needs_whole_graph), for_gradient=True
        )
        scoring = prepared.fixed_inputs(prepared.field(val), for_gradient=False)
        return (
            self.batch(learning, train, 1 / len(train)),
            self.batch(scoring, val, 1 / len(val)),
        )

    def batch(self, inputs: tuple, nodes: np.ndarray, weight: float) -> Batch:
        """Only the labels of `nodes` are read. Any further rows that the network returns get no weight."""
        blocks, features = inputs[:2]
        rows = row_count(blocks[-1] if blocks else features)
        labels = self.labels[nodes]
        signs = 2 * labels - 1 if self.graph.multi_label else labels[:, None] == np.arange(self.graph.num_classes)
        return Batch(inputs, as_tensor(padded(signs * np.float32(weight), rows), np.float32))
