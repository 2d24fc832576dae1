"""A trained model's scores for any pairs of one graph."""

from dataclasses import replace

import numpy as np

from ....graph import Graph
from ....ops.product import as_tensor
from ....ops.turns import exclusive
from ....ops.weights import load_weights
from ....splits.edges import by_id
from ....splits.non_edges import kind_numbers
from ....system import interrupts
from ..results import Encoded
from .cosines import cosines
from .inputs import PairInputs
from .linkable import Linkable
from .readout import PairReadout

PAIRS_AT_ONCE = 1 << 14


class PairScores:
    """Runs the layers that was trained, eagerly, so that any number of pairs costs no compile.

    The walks sample a hub's neighbours and settle ties by the nodes' numbers. So `inputs` and `outputs` number the
    nodes by their ids, and not by their rows in a table.

    Attributes:
        rows: (N,) the graph's node for each of those numbers.
        numbers: (N,) the reverse.
    """

    @exclusive()
    def __init__(self, linkable: Linkable, encoded: Encoded, walks_by_id: bool) -> None:
        graph, features, self.outputs = encoded.graph, encoded.features, encoded.outputs
        self.rows = rows = _in_order_of_ids(graph) if walks_by_id else np.arange(graph.num_nodes)
        self.numbers = np.argsort(rows)
        if (np.diff(rows) < 0).any():
            kinds = graph.kinds and replace(graph.kinds, of_node=graph.kinds.of_node[rows])
            graph = Graph(graph.adjacency[rows][:, rows], graph.ids[rows], kinds=kinds)
            features, self.outputs = features[rows], self.outputs[rows]
        self.inputs = PairInputs.of(linkable, graph, encoded.preparation, features)
        self.readout = PairReadout(linkable.width, 1)
        load_weights(self.readout.get_parameters(), encoded.weights)

    @exclusive()
    def __call__(self, pairs: np.ndarray, inputs: PairInputs | None = None) -> np.ndarray:
        """(P,) float32 for pairs of the graph's nodes. `inputs` may describe them on a graph with other edges."""
        inputs, scores = inputs or self.inputs, np.empty(len(pairs), np.float32)
        with interrupts.deferred():
            for top in range(0, len(pairs), PAIRS_AT_ONCE):
                interrupts.check()
                chunk = self.numbers[pairs[top : top + PAIRS_AT_ONCE]]
                alike = (
                    cosines(self.outputs, chunk) * inputs.vector_scale if inputs.vector_scale else np.zeros(len(chunk))
                )
                found = self.readout.layers(as_tensor(np.column_stack([inputs(chunk), alike]), np.float32))
                scores[top : top + len(chunk)] = found.asnumpy()[:, 0]
        return scores


def _in_order_of_ids(graph: Graph) -> np.ndarray:
    """Shorter ids come first, so that numbered nodes are in order already and need no copy."""
    order = by_id(graph)
    lengths = np.fromiter(map(len, graph.id_texts[order]), int)
    return order[np.lexsort((lengths, kind_numbers(graph)[order]))]
