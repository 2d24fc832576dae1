"""The part of a graph that decides some nodes' predictions, kept small enough to be run many times."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ...features.prepared import PreparedGraph, ReceptiveField
from ...graph import Matrix

MOST_NODES, MOST_ENTRIES = 50_000, 2_000_000
FANOUTS = (0, 32, 8, 2)  # tried in turn; 0 is exact


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The wanted nodes come first in `nodes`, then their neighbours. `sampled` says that farther ones are a sample."""

    prepared: PreparedGraph
    nodes: np.ndarray
    blocks: list[sparse.csr_array]
    features: Matrix
    sampled: bool

    @classmethod
    def of(cls, prepared: PreparedGraph, wanted: np.ndarray) -> "Surroundings":
        fanout = 0
        if prepared.config.hops == 1:
            fanout, reach = next((each, reach) for each in FANOUTS if (reach := _cut(prepared, wanted, each)))
        else:
            reach = prepared.receptive_field(wanted)
        return cls(prepared, reach.nodes, list(reach.blocks), prepared.features[reach.nodes], sampled=fanout > 0)

    def inputs(self, for_gradient: bool = False) -> tuple:
        """The network's arguments."""
        blocks = [self.prepared.store(block, for_gradient) for block in self.blocks]
        return self.prepared.inputs(blocks, self.prepared.store_features(self.features, for_gradient), self.nodes)

    def without_edge(self, place: int) -> "Surroundings":
        """As if the graph had no edge to the first node from the one at `place`. The features stay as they are."""
        config, cutter = self.prepared.config, self.prepared.cutter
        ends = [0, place]
        weight = cutter.adjacency[self.nodes[0], self.nodes[place]]
        degrees = cutter.degrees[self.nodes[ends]] + config.self_loop_weight
        lost = np.array([weight, 0 if config.directed else weight])
        rescale = np.ones(len(self.nodes), np.float32)
        rescale[ends] = degrees / np.maximum(degrees - lost, config.self_loop_weight)
        of_rows = 1.0 if config.adjacency_norm == "random_walk" else 0.5  # the power of the degree that divides them
        # Subtracted rather than set to zero: in a sampled row one entry stands for many edges.
        values, shape = lost / degrees**of_rows / degrees[::-1] ** (1 - of_rows), (len(self.nodes), len(self.nodes))
        edge = sparse.csr_array((values, (ends, ends[::-1])), shape, np.float32)

        def without(block: sparse.csr_array) -> sparse.csr_array:
            block = block - edge[: block.shape[0], : block.shape[1]]
            block.data *= np.repeat(rescale[: block.shape[0]] ** of_rows, np.diff(block.indptr))
            block.data *= rescale[block.indices] ** (1 - of_rows)
            return block

        return replace(self, blocks=[without(block) for block in self.blocks])


def _cut(prepared: PreparedGraph, wanted: np.ndarray, fanout: int) -> ReceptiveField | None:
    """Blocks in which the wanted nodes keep all their neighbours, or None if a smaller fanout should be tried."""
    cutter, may_refuse = prepared.cutter, fanout != FANOUTS[-1]
    nodes, (exact,) = cutter.cut(wanted, 1)
    blocks = [exact]
    for layer in range(1, prepared.config.layers):
        degrees = cutter.adjacency.indptr[nodes + 1] - cutter.adjacency.indptr[nodes]
        if may_refuse and degrees.clip(max=fanout or MOST_ENTRIES).sum() > MOST_ENTRIES:
            return None
        nodes, (block,) = cutter.cut(nodes, 1, fanout, seed=layer)
        if may_refuse and len(nodes) > MOST_NODES:
            return None
        own_rows = sparse.csr_array((exact.data, exact.indices, exact.indptr), (len(wanted), len(nodes)))
        blocks.insert(0, sparse.csr_array(sparse.vstack([own_rows, block[len(wanted) :]], format="csr")))
    return ReceptiveField(nodes, blocks)
