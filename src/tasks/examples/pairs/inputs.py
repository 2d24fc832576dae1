"""What the scorer is told about a pair, apart from the cosine of the two vectors, which is learned."""

from dataclasses import dataclass, replace

import numpy as np

from ....features import Preparation
from ....graph import Graph, Matrix
from ....splits.non_edges import kind_numbers
from .cosines import cosines
from .linkable import Linkable
from .neighbours import Neighbours
from .pair_features import pair_features

FEATURE_SCALE, VECTOR_SCALE = 8, 4


@dataclass(frozen=True, eq=False)
class PairInputs:
    """`features` is None if they were made from the edges.

    Such features, and the vectors learned from them, have seen the training edges and not the held-out ones. A scorer
    that read their cosines would learn to trust them far too much, so it gets zeros in their place.
    """

    linkable: Linkable
    neighbours: Neighbours
    kinds: np.ndarray  # (N,)
    places: np.ndarray  # from `Linkable.places`
    features: Matrix | None

    @classmethod
    def of(cls, linkable: Linkable, graph: Graph, preparation: Preparation, features: Matrix) -> "PairInputs":
        own = None if preparation.uses_edges else features
        return cls(linkable, Neighbours.of(graph, linkable.directed), kind_numbers(graph), linkable.places(graph), own)

    @property
    def vector_scale(self) -> float:
        """The factor on the cosine of the two vectors."""
        return 0 if self.features is None else VECTOR_SCALE

    def without(self, edges: np.ndarray) -> "PairInputs":
        return replace(self, neighbours=self.neighbours.without(edges))

    def place_of(self, pairs: np.ndarray) -> np.ndarray:
        return self.places[self.kinds[pairs[:, 0]], self.kinds[pairs[:, 1]]]

    def __call__(self, pairs: np.ndarray) -> np.ndarray:
        structure = pair_features(self.neighbours, self.kinds, pairs, self.linkable.structural_width)
        kinds = self.place_of(pairs)[:, None] == np.arange(self.linkable.kind_width)
        alike = np.zeros(len(pairs)) if self.features is None else FEATURE_SCALE * cosines(self.features, pairs)
        return np.hstack([structure, kinds, alike[:, None]], dtype=np.float32)
