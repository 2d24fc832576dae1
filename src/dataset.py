"""A graph made ready for the network: prepared features, Â, the split, and batches of tensors cut from them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .config import ConfigGCN
from .features import Preparation, fit_preparation
from .framework import Tensor
from .graph import Graph, Matrix, Split, without_self_loops
from .sparse import packed
from .sparse.blocks import BlockCutter
from .sparse.product import Stored, as_tensor, row_count, store


class Batch(NamedTuple):
    inputs: tuple  # the network's arguments: blocks, features and, to learn λ, degrees
    targets: Tensor  # as metrics.py describes them


class Field(NamedTuple):
    """What some nodes' results depend on: the input nodes, with those nodes first, and a block for each layer."""

    nodes: np.ndarray
    blocks: Sequence[sparse.csr_array]


@dataclass(frozen=True, eq=False)
class PreparedGraph:
    """A graph as a model with these settings sees it. Labels play no part."""

    config: ConfigGCN
    features: Matrix
    cutter: BlockCutter

    @classmethod
    def of(cls, graph: Graph, preparation: Preparation, config: ConfigGCN) -> "PreparedGraph":
        with ThreadPoolExecutor(1) as beside:
            cutter = beside.submit(block_cutter, graph, config)
            return cls(config, preparation.apply(graph), cutter.result())

    @property
    def num_nodes(self) -> int:
        return self.features.shape[0]

    def field(
        self, wanted: np.ndarray, *, whole: bool = False, fanout: int = 0, seed: int = 0, from_layer: int = 0
    ) -> Field:
        """The receptive field of the wanted nodes. `whole` keeps every node in every layer."""
        if whole or self.config.hops > 1:
            wanted = np.concatenate([wanted, np.setdiff1d(np.arange(self.num_nodes), wanted)])
        return Field(*self.cutter.cut(wanted, self.config.layers - from_layer if self.config.hops else 0, fanout, seed))

    def fixed_inputs(self, field: Field, *, for_gradient: bool) -> tuple:
        """The network's arguments for a field that is used in every epoch."""
        in_order = np.array_equal(field.nodes, np.arange(self.num_nodes))
        features, blocks = self.features if in_order else self.features[field.nodes], list(field.blocks)
        if self.can_propagate_ahead(for_gradient):
            features = packed.product(blocks.pop(0), features)
        distinct = {id(block): block for block in blocks}
        stored = {key: self.store(block, for_gradient) for key, block in distinct.items()}
        return [stored[id(block)] for block in blocks], self.store(features, for_gradient), *self.degrees(field.nodes)

    def can_propagate_ahead(self, training: bool) -> bool:
        """Whether Â · X can be computed outside the step: nothing random or learned precedes it or needs X itself."""
        config = self.config
        random = training and (config.feature_dropout or config.node_dropout)
        plain = config.hops == 1 and not (random or config.learn_self_loop or config.skip)
        return plain and isinstance(self.features, np.ndarray)

    def store(self, matrix: Matrix, for_gradient: bool, room: int = 0) -> Stored:
        kind = np.float16 if self.config.precision == "fp16" else np.float32
        return store(matrix, self.config.aggregation, kind, for_gradient=for_gradient, room=room)

    def degrees(self, nodes: np.ndarray) -> tuple[Tensor, ...]:
        return (as_tensor(self.cutter.degrees[nodes, None], np.float32),) if self.config.learn_self_loop else ()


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


def block_cutter(graph: Graph, config: ConfigGCN) -> BlockCutter:
    # A self-loop in the data gives way to the model's own, so that every node has the same one.
    heard = without_self_loops(sparse.csr_array(graph.adjacency.T)) if config.directed else graph.undirected
    return BlockCutter(heard, None if config.learn_self_loop else config.self_loop_weight)


def padded(array: np.ndarray, rows: int) -> np.ndarray:
    return np.pad(array, [(0, rows - len(array))] + [(0, 0)] * (array.ndim - 1))
