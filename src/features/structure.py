"""Features from the edges alone: how connected each node is, and where it sits among the communities."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..graph import EDGES_PER_BAND, Graph, Matrix
from ..system.chunks import row_chunks
from . import fingerprints
from .recognition import locate
from .scaling import bands
from .subspace import leading_directions

DEGREE_BANDS = 12
DEGREE_MEASURES = ("degree", "total edge weight", "neighbours' mean degree")
POWER_STEPS = 12
MAX_DIMENSIONS = 128
MAX_COORDINATES = 2**26  # nodes × dimensions; larger graphs get fewer dimensions
HOPS_TO_NEW_NODES = 3


@dataclass(frozen=True, eq=False)
class Structure:
    """Degrees are measured afresh on any graph. Community coordinates mean something only on the one they came from.

    So they are kept by the hashes of the ids. They are NaN for a node that had no edges, which is placed like a new one
    once it has.
    """

    mean: np.ndarray
    spread: np.ndarray
    band_centres: np.ndarray
    ids: np.ndarray
    coordinates: np.ndarray

    @classmethod
    def fit(cls, graph: Graph) -> "Structure":
        measures = _degree_measures(graph.undirected)
        return cls(
            mean=measures.mean(axis=0),
            spread=np.maximum(measures.std(axis=0), 1e-3),
            band_centres=np.unique(np.quantile(measures[:, 0], np.linspace(0, 1, DEGREE_BANDS))),
            ids=fingerprints.of_ids(graph)[1],
            coordinates=_community_coordinates(graph.undirected, np.argsort(graph.id_texts.astype(str))),
        )

    @property
    def names(self) -> list[str]:
        near = [f"degree near {np.expm1(centre):.3g}" for centre in self.band_centres]
        return [*DEGREE_MEASURES, *near, *(f"community {axis + 1}" for axis in range(self.coordinates.shape[1]))]

    @property
    def filled(self) -> float:
        return len(self.names)

    def encode(self, graph: Graph) -> Iterator[Matrix]:
        measures = _degree_measures(graph.undirected)
        columns = [(measures - self.mean) / self.spread, *bands(measures[:, 0], self.band_centres)]
        yield np.hstack([np.column_stack(columns).astype(np.float32), self._placed(graph, self.coordinates)[0]])

    def reaches(self, graph: Graph) -> np.ndarray:
        """(N,) true for the nodes that have coordinates, or are near enough to one that has."""
        return self._placed(graph, self.coordinates[:, :0])[1]

    def _placed(self, graph: Graph, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These columns of the coordinates for every node, and which nodes got any."""
        position = np.where(np.isnan(self.coordinates[:, 0]), -1, locate(self.ids, graph))
        coordinates = np.zeros((graph.num_nodes, stored.shape[1]), np.float32)
        placed = np.zeros(graph.num_nodes, bool)
        coordinates[position[position >= 0]] = stored[position >= 0]
        placed[position[position >= 0]] = True
        for _ in range(HOPS_TO_NEW_NODES):  # a new node sits amid its neighbours
            new = np.flatnonzero(~placed)
            edges = graph.undirected[new]
            weight = edges @ placed.astype(np.float32)
            coordinates[new] = edges @ coordinates / np.where(weight > 0, weight, 1)[:, None]
            placed[new] = weight > 0
        return coordinates, placed


def _degree_measures(adjacency: sparse.csr_array) -> np.ndarray:
    degree = np.log1p(np.diff(adjacency.indptr))
    summed = np.column_stack([np.ones(len(degree)), degree])
    # Band by band, since SciPy would copy all the weights to float64.
    weight, around = np.vstack([band @ summed for _, band in row_chunks(adjacency, EDGES_PER_BAND)]).T
    return np.column_stack([degree, np.log1p(weight), around / np.where(weight > 0, weight, 1)])


def _community_coordinates(adjacency: sparse.csr_array, by_id: np.ndarray) -> np.ndarray:
    """Leading eigenvectors of the normalised adjacency, by a fixed number of steps of subspace iteration."""
    nodes = adjacency.shape[0]
    dimensions = min(MAX_DIMENSIONS, max(2, nodes // 8), max(16, MAX_COORDINATES // nodes), nodes)
    weight = adjacency @ np.ones(nodes, np.float32)
    # Adding the mean degree keeps stray twigs and small components from taking up the leading directions.
    scale = ((weight + weight.mean()) ** -0.5)[:, None]

    def spread(vectors: np.ndarray) -> np.ndarray:
        return scale * (adjacency @ (scale * vectors))

    basis = np.empty((nodes, dimensions), np.float32)
    basis[by_id] = np.random.default_rng(0).standard_normal(basis.shape, np.float32)  # the same in any row order
    # The shift favours communities over two-sided patterns.
    basis = leading_directions(lambda each: spread(each) + 0.25 * each, basis, POWER_STEPS, _orthonormal)
    strengths, rotation = np.linalg.eigh(basis.T @ spread(basis))
    coordinates = (basis @ (rotation * np.abs(strengths)))[:, ::-1]
    coordinates *= np.where(coordinates.max(axis=0) >= -coordinates.min(axis=0), 1, -1)
    length = np.linalg.norm(coordinates, axis=1, keepdims=True)
    # Only the direction tells the community. Entries end up about as large as those of a standardised column.
    return np.where(weight[:, None] > 0, coordinates / np.maximum(length, 1e-12) * dimensions**0.5, np.nan)


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    """Through the small Gram matrix, which is several times faster than a QR factorisation of a tall matrix."""
    squares, rotation = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    return vectors @ (rotation / np.sqrt(np.maximum(squares, 1e-6 * squares[-1]))).astype(np.float32)
