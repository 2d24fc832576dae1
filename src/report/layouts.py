"""Where each node goes on the plane: t-SNE of vectors, of a series of snapshots, and of the graph itself.

Layouts are (N, 2), and fill the square from -1 to 1.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from ..features.subspace import leading_directions
from ..graph import Matrix
from .tsne import Schedule, tsne

NEIGHBOURS = 12  # weighted equally; perplexity 30 would need 90
DIMENSIONS = 32  # wider vectors are first reduced to this many
SPRINGS_UP_TO = 300  # nodes; t-SNE puts those with the same neighbours on one spot, which shows in a small graph

# Strong attraction first gathers the clusters, and weak attraction then opens them. Hubs are pulled so hard that they
# overshoot, so their steps end short.
FROM_SCRATCH: Schedule = ((40, 6, 5), (70, 1.2, 5))
FROM_NEXT: Schedule = ((24, 1.2, 5),)
FOR_EDGES: Schedule = ((110, 24, 1), (60, 5, 1), (50, 1.5, 1), (20, 1.5, 0.1))

one_thread = threadpool_limits.wrap(1)  # threads gain little at this size, and stall each other on a busy machine


@one_thread
def vector_layout(vectors: Matrix) -> np.ndarray:
    """t-SNE of the rows, started from their principal components."""
    points = _reduced(vectors)
    left, scales, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    start = _noise(len(points))
    start[:, : len(scales)] += (left * scales)[:, :2] * np.sqrt(len(points)) / (scales[0] or 1)
    return _fitted(tsne(start, *_nearest(points), FROM_SCRATCH))


@one_thread
def snapshot_layouts(earlier: Sequence[np.ndarray], final_layout: np.ndarray) -> list[np.ndarray]:
    """A t-SNE of each earlier snapshot and then the final layout, such that nothing flips from one to the next.

    Each starts from the one after it, so it needs few iterations. The first starts small and runs in full, or the
    untrained model would inherit an order that it does not have.
    """
    layouts = [final_layout]
    natural_size = np.sqrt(len(final_layout)) / 2  # about how far a t-SNE of this many points spreads
    for place, embeddings in reversed(list(enumerate(earlier))):
        size, schedule = (natural_size, FROM_NEXT) if place else (1, FROM_SCRATCH)
        moved = tsne(layouts[0] * size, *_nearest(_reduced(embeddings)), schedule)
        layouts.insert(0, _fitted(moved @ orthogonal_procrustes(moved, layouts[0])[0]))
    return layouts


@one_thread
def graph_layout(adjacency: sparse.csr_array) -> np.ndarray:
    """t-SNE in which a node's neighbours are those that the edges give it. Small graphs get springs."""
    count = adjacency.shape[0]
    if count <= SPRINGS_UP_TO:
        import networkx

        places = networkx.spring_layout(networkx.from_scipy_sparse_array(adjacency), weight=None, seed=0)
        return _fitted(np.array([places[node] for node in range(count)]))
    sources, targets = adjacency.nonzero()
    # A hub keeps only some of its edges, which bounds the time on dense graphs.
    kept = np.random.default_rng(0).random(len(sources)) * np.bincount(sources)[sources] < 2 * NEIGHBOURS
    return _fitted(tsne(_noise(count), sources[kept], targets[kept], FOR_EDGES))


def _reduced(vectors: Matrix) -> np.ndarray:
    """Few columns, and unit rows: a vector's length follows the node's degree more than its class."""
    wide = vectors.shape[1] > 2  # in one or two columns the length is most of what there is
    if isinstance(vectors, sparse.csr_array):
        used, columns = np.unique(vectors.indices, return_inverse=True)  # a sample leaves most wide columns empty
        vectors = sparse.csr_array((vectors.data, columns, vectors.indptr), shape=(vectors.shape[0], len(used) + 1))
    else:
        vectors = np.nan_to_num(vectors.astype(np.float32))
    random = np.random.default_rng(0)
    if vectors.shape[1] > DIMENSIONS:
        unit, start = _unit_rows(vectors), random.normal(size=(vectors.shape[1], DIMENSIONS))
        vectors = unit @ leading_directions(lambda each: unit.T @ (unit @ each), start, 4)
    points = vectors.toarray() if isinstance(vectors, sparse.csr_array) else vectors
    # Without noise, equal rows would all choose the same few neighbours and land on one spot.
    return (_unit_rows(points) if wide else points) + random.normal(scale=1e-4, size=points.shape)


def _unit_rows(vectors: Matrix) -> Matrix:
    return vectors * (1 / np.maximum(np.sqrt((vectors * vectors).sum(axis=1)), 1e-12))[:, None]


def _nearest(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a point and one of its nearest. `eps` allows a slightly farther one, which makes the search quick."""
    count = min(NEIGHBOURS, len(points) // 4)
    _, nearest = KDTree(points).query(points, range(1, count + 2), eps=1)
    return np.arange(len(points)).repeat(count), nearest[:, 1:].ravel()


def _noise(count: int) -> np.ndarray:
    return np.random.default_rng(0).normal(scale=1e-2, size=(count, 2))


def _fitted(layout: np.ndarray) -> np.ndarray:
    low, high = layout.min(axis=0), layout.max(axis=0)
    return (2 * layout - low - high) / np.maximum(high - low, 1e-9)
