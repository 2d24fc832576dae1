"""A whole graph's Â, for use outside the training loop."""

from typing import Any

import numpy as np
from scipy import sparse

from ..config import ConfigGCN
from ..features.prepared import block_cutter
from ..formats import load
from ..graph import Graph
from ..ops.product import Stored, store
from ..ops.turns import exclusive
from ..runtime.device import on_device


@exclusive()
def normalized_adjacency(
    graph: Any, *, self_loop_weight: float = 1.0, directed: bool = False, aggregation: str = "auto"
) -> Stored:
    """Â = S (A + λI) S with S = diag(degree + λ)^-½, as the `adj` that `GraphConvolution` and `GCN` take.

    Args:
        graph: A Graph, a SciPy or NumPy adjacency matrix, or anything else that `load` takes.
        self_loop_weight: λ. It replaces any self-loops of the graph.
        directed: Let a node aggregate only from those that point to it. Otherwise every edge goes both ways.
        aggregation: "dense" is an (N, N) tensor. "portable" is sparse and runs on any device, "compiled" is sparse
            and runs on CPU, and "auto" takes the one that training would.
    """
    graph = load(graph)
    config = ConfigGCN(self_loop_weight=self_loop_weight, directed=directed, aggregation=aggregation)
    return store(normalized_matrix(graph, config), on_device(config, graph.num_nodes).aggregation)


def normalized_matrix(graph: Graph, config: ConfigGCN) -> sparse.csr_array:
    return block_cutter(graph, config).rows(np.arange(graph.num_nodes))
