"""Which pairs a model of links can score, and so how many inputs its scorer has."""

from typing import NamedTuple

import numpy as np

from ....features.kinds import kind_names
from ....graph import Graph
from ....splits.non_edges import kind_numbers

VECTOR_WIDTH = 64
UNDIRECTED_INPUTS, DIRECTED_INPUTS = 13, 8  # what `pair_features` measures


class Linkable(NamedTuple):
    """`kinds` are the pairs of kinds of node that training has seen linked."""

    directed: bool
    kinds: tuple[tuple[str, str], ...]

    @property
    def structural_width(self) -> int:
        return UNDIRECTED_INPUTS + DIRECTED_INPUTS * self.directed

    @property
    def kind_width(self) -> int:
        return len(self.kinds) if len(self.kinds) > 1 else 0

    @property
    def width(self) -> int:
        """Those two, the cosine of the ends' features, and the cosine of their vectors."""
        return self.structural_width + self.kind_width + 2

    def places(self, graph: Graph) -> np.ndarray:
        """For any two of the graph's `kind_names`, their place in `kinds`, or -1 if they cannot be linked."""
        place = {pair: number for number, pair in enumerate(self.kinds)}
        if not self.directed:
            place |= {(end, start): number for (start, end), number in place.items()}
        names = kind_names(graph)
        return np.array([[place.get((start, end), -1) for end in names] for start in names])

    def can_link(self, graph: Graph, pairs: np.ndarray) -> np.ndarray:
        return self.places(graph)[tuple(kind_numbers(graph)[pairs].T)] >= 0
