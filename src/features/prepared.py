"""A graph as the network sees it: prepared features, Â, and the receptive fields cut from them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..config import ConfigGCN
from ..framework import Tensor
from ..graph import Graph, Matrix, dense, without_self_loops
from ..ops.affine import LONG_ROWS, is_faster
from ..ops.cpu import packed
from ..ops.cpu.blocks import BlockCutter
from ..ops.cpu.callback import uses_kernels
from ..ops.cpu.diffusion import Diffusion, hop_weights, propagate
from ..ops.product import Stored, as_tensor, store
from . import Preparation

MOST_KEPT = 128  # entries in a row of a convolution over several hops, if the fanout sets no limit
FILLED, MOST_MADE_DENSE = 0.08, 1 << 24  # the share of cells from which sparse features are made dense, and the cells


class ReceptiveField(NamedTuple):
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

    def receptive_field(
        self, wanted: np.ndarray, *, whole: bool = False, fanout: int = 0, seed: int = 0, from_layer: int = 0
    ) -> ReceptiveField:
        """The receptive field of the wanted nodes. `whole` keeps every node in every layer."""
        if whole or self.config.hops > 1:
            wanted = np.concatenate([wanted, np.setdiff1d(np.arange(self.num_nodes), wanted)])
        return ReceptiveField(
            *self.cutter.cut(wanted, self.config.layers - from_layer if self.config.hops else 0, fanout, seed)
        )

    def fixed_inputs(self, reach: ReceptiveField, *, for_gradient: bool) -> tuple:
        """The network's arguments for a receptive field that is used in every epoch."""
        in_order = np.array_equal(reach.nodes, np.arange(self.num_nodes))
        features, blocks = self.features if in_order else self.features[reach.nodes], list(reach.blocks)
        if self.can_propagate_ahead(for_gradient):
            features = packed.product(blocks.pop(0), features)
        elif for_gradient and self._is_faster_dense():
            features = dense(features)
        distinct = {id(block): block for block in blocks}
        stored = {key: self.store(block, for_gradient) for key, block in distinct.items()}
        return self.inputs(
            [stored[id(block)] for block in blocks], self.store_features(features, for_gradient), reach.nodes
        )

    def _is_faster_dense(self) -> bool:
        """The product that skips zeros keeps a wide layer's weights in the nearest cache, and the sparse one cannot."""
        config, (rows, columns) = self.config, self.features.shape
        has_kernel = uses_kernels(config) and columns >= LONG_ROWS and is_faster(columns, config.hidden1, True)
        return has_kernel and FILLED * rows * columns <= self.features.size and rows * columns <= MOST_MADE_DENSE

    def inputs(self, blocks: list[Stored], features: Stored, nodes: np.ndarray) -> tuple:
        """The network's arguments, from the blocks of the last convolutions.

        Any before those get None, the identity: their input is propagated already, or the model ignores the edges.
        """
        adj = [None] * (self.config.layers - len(blocks)) + blocks if blocks else None
        return adj, features, *self.degrees(nodes)

    @cached_property
    def diffusion(self) -> Diffusion:
        config = self.config
        return Diffusion(self.cutter, hop_weights(config.hops, config.teleport), config.fanout or MOST_KEPT)

    def propagated_inputs(self, rows: sparse.csr_array) -> tuple:
        """The network's arguments for these rows of `diffusion`."""
        return None, self.store(propagate(rows, self.features), False)

    def propagated_features(self) -> np.ndarray:
        """Exactly, over all hops, for all nodes."""
        features, config = dense(self.features), self.config
        matrix, out = (
            packed.pack(self.cutter.rows(np.arange(self.num_nodes)), with_transpose=False),
            np.empty_like(features),
        )
        packed.mean_of_hops(matrix, features, out, False, config.hops, 1 - config.teleport)
        return out

    def quick_inputs(self, nodes: np.ndarray) -> tuple:
        """The network's arguments for a few nodes, no more exact than training's own."""
        if self.config.propagates_first:
            return self.propagated_inputs(self.diffusion.rows(nodes))
        return self.fixed_inputs(self.receptive_field(nodes, fanout=self.config.step_fanout), for_gradient=False)

    def can_propagate_ahead(self, training: bool) -> bool:
        """Whether Â · X can be computed outside the step: nothing random or learned precedes it or needs X itself."""
        config = self.config
        random = training and (config.feature_dropout or config.node_dropout)
        plain = config.hops == 1 and not (random or config.learn_self_loop or config.skip or config.layer)
        return plain and isinstance(self.features, np.ndarray)

    def store(self, matrix: Matrix, for_gradient: bool, room: int = 0) -> Stored:
        kind = np.float16 if self.config.precision == "fp16" else np.float32
        backend = self.config.aggregation if self.config.layer is None else "portable"  # which lists the edges
        return store(matrix, backend, kind, for_gradient=for_gradient, room=room)

    def store_features(self, features: Matrix, for_gradient: bool) -> Stored:
        """A norm of the propagated features needs them propagated before any weights, and so dense."""
        return self.store(dense(features) if self.config.input_norm else features, for_gradient)

    def degrees(self, nodes: np.ndarray) -> tuple[Tensor, ...]:
        return (as_tensor(self.cutter.degrees[nodes, None], np.float32),) if self.config.learn_self_loop else ()


def block_cutter(graph: Graph, config: ConfigGCN) -> BlockCutter:
    # A self-loop in the data gives way to the model's own, so that every node has the same one.
    senders = without_self_loops(sparse.csr_array(graph.adjacency.T)) if config.directed else graph.undirected
    return cutter_of(senders, config)


def cutter_of(senders: sparse.csr_array, config: ConfigGCN) -> BlockCutter:
    return BlockCutter(
        senders, None if config.learn_self_loop else config.self_loop_weight, config.adjacency_norm == "random_walk"
    )


def padded(array: np.ndarray, rows: int) -> np.ndarray:
    return np.pad(array, [(0, rows - len(array))] + [(0, 0)] * (array.ndim - 1))
