"""The vectors with the largest products: exactly among a few thousand, and among more within clusters of them."""

import numpy as np

from ....ops.cpu.compiling import kernel
from ....ops.cpu.largest import insert
from ....system import interrupts

EXACT_UP_TO = 20_000
CLUSTER_SIZE, POOL_SIZE = 1024, 3072  # a cluster is searched together with the nearest others, up to the pool's size
ROUNDS = 5  # of k-means, on a sample
SAMPLE_PER_CLUSTER = 32
PRODUCTS_AT_ONCE = 1 << 21


def nearest(vectors: np.ndarray, queries: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """(Q, count) nodes for each of the nodes `queries`, the nearest first, and -1 where there are too few."""
    if len(among) <= EXACT_UP_TO:
        return best_among(vectors, queries, among, count)
    centres = _centres(vectors, among)
    cluster_of = np.zeros(len(vectors), np.int32)
    needed = np.union1d(queries, among)
    cluster_of[needed] = _largest_products(vectors, needed, centres, 1)[:, 0]
    members, asking = (_groups(cluster_of[nodes], len(centres)) for nodes in (among, queries))
    sizes, found = np.array([len(group) for group in members]), np.empty((len(queries), count), np.int32)
    for cluster, rows in enumerate(asking):
        if len(rows):
            by_distance = np.argsort(-(centres @ centres[cluster]), kind="stable")
            searched = by_distance[: np.searchsorted(sizes[by_distance].cumsum(), POOL_SIZE) + 1]
            pool = among[np.concatenate([members[each] for each in searched])][: 2 * POOL_SIZE]
            found[rows] = best_among(vectors, queries[rows], pool, count)
    return found


def best_among(
    vectors: np.ndarray, queries: np.ndarray, among: np.ndarray, count: int, bonus: np.ndarray | None = None
) -> np.ndarray:
    """As `nearest`, and always exact. `bonus` is added to the products with each of `among`."""
    return np.append(among, -1).astype(np.int32)[_largest_products(vectors, queries, vectors[among], count, bonus)]


def _largest_products(
    vectors: np.ndarray, queries: np.ndarray, others: np.ndarray, count: int, bonus: np.ndarray | None = None
) -> np.ndarray:
    found, step = np.full((len(queries), count), -1, np.int32), max(PRODUCTS_AT_ONCE // len(others), 1)
    bonus = np.zeros(len(others), np.float32) if bonus is None else bonus.astype(np.float32)
    for top in range(0, len(queries), step):
        interrupts.check()
        _best_columns(vectors[queries[top : top + step]] @ others.T, bonus, found[top : top + step])
    return found


def _centres(vectors: np.ndarray, among: np.ndarray) -> np.ndarray:
    count = min(len(among) // CLUSTER_SIZE, 4 * int(len(among) ** 0.5))
    sample = np.random.default_rng(0).choice(among, count * SAMPLE_PER_CLUSTER, replace=False)
    centres = vectors[sample[:count]]
    for _ in range(ROUNDS):
        np.add.at(centres, _largest_products(vectors, sample, centres, 1)[:, 0], vectors[sample])
        centres = unit_rows(centres)
    return centres


def _groups(numbers: np.ndarray, count: int) -> list[np.ndarray]:
    """For each number, the places that hold it."""
    return np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers, minlength=count).cumsum()[:-1])


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.sqrt(np.einsum("ij,ij->i", matrix, matrix) + np.float32(1e-12))[:, None]


@kernel
def _best_columns(products: np.ndarray, bonus: np.ndarray, found: np.ndarray) -> None:
    values = np.empty(found.shape[1], np.float32)
    for row in range(len(products)):
        least, line = np.float32(-1e30), products[row]
        values[:] = least
        for column in range(len(line)):
            value = line[column] + bonus[column]
            if value > least:
                insert(values, found[row], value, column)
                least = values[-1]
