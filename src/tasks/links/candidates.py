"""The few nodes that are worth scoring as a node's next neighbour, out of all there are."""

import math

import numpy as np

from ...ops.cpu.compiling import kernel
from ...ops.cpu.threads import in_parts
from .nearest import best_among, insert, nearest
from .neighbours import INCOMING, MOST_FOLLOWED, OUTGOING, Neighbours, spaced

ALL_UP_TO = 300  # nodes, among which every pair is scored
QUOTAS = 10, 50  # the range of how many candidates each rule names; the larger the graph, the fewer
PAIRS_PER_RULE = 500_000
HUB_POOL = 2048
HUB_BONUS = 0.15  # what a factor of e in degree is worth in cosine
WORK_PER_NODE = 4096


class Candidates:
    """For each of `sources`, nodes among `targets` by five rules, without those that it is linked to already.

    The rules name nodes two steps away, three steps away, those with the nearest vectors, the nearest of the hubs, and
    the largest hubs. The last rule makes sure of `count` candidates, if the graph has that many.
    """

    def __init__(
        self, neighbours: Neighbours, vectors: np.ndarray, sources: np.ndarray, targets: np.ndarray, count: int
    ) -> None:
        self.neighbours, self.sources, self.degrees = neighbours, sources.astype(np.int32), neighbours.degrees
        self.by_degree = targets[np.argsort(-self.degrees[targets], kind="stable")].astype(np.int32)
        self.is_target = np.zeros(len(vectors), bool)
        self.is_target[targets] = True
        self.quota = max(int(np.clip(PAIRS_PER_RULE // len(vectors), *QUOTAS)), count)
        self.hubs = len(targets) if len(vectors) <= ALL_UP_TO else max(self.quota // 2, count)
        pool = self.by_degree[:HUB_POOL]
        near_hubs = best_among(vectors, sources, pool, 2 * self.quota, HUB_BONUS * np.log1p(self.degrees[pool]))
        self.near = np.stack([nearest(vectors, sources, targets, 2 * self.quota), near_hubs], axis=1)
        self.width = 4 * self.quota + self.hubs

    def of(self, rows: slice) -> np.ndarray:
        """(S, width) for these of the sources, in order of falling degree, and then -1."""
        sources = self.sources[rows]
        found = np.full((len(sources), self.width), -1, np.int32)
        lists = self.is_target, self.by_degree, self.near[rows], self.quota, self.hubs
        in_parts(_gather, WORK_PER_NODE * len(sources), *self.neighbours[:3], sources, *lists, found)
        # In this order the pairs in which the source has the lower degree stand together, and share its walks.
        order = np.argsort(np.where(found < 0, 1, -self.degrees[found]), axis=1, kind="stable")
        return np.take_along_axis(found, order, axis=1)


@kernel
def _gather(
    offsets: np.ndarray,
    nodes: np.ndarray,
    ways: np.ndarray,
    sources: np.ndarray,
    is_target: np.ndarray,
    by_degree: np.ndarray,
    near: np.ndarray,
    quota: int,
    hubs: int,
    found: np.ndarray,
    part: int,
    parts: int,
) -> None:
    marks = np.zeros(len(is_target), np.int32)  # 2 · row + 1 rules a node out, and 2 · row + 2 says that it is taken
    weights, reached = (
        np.zeros(len(is_target), np.float32),
        np.empty(max(quota, MOST_FOLLOWED + 1) * MOST_FOLLOWED, np.int32),
    )
    best, items = np.empty((3, quota), np.float32), np.empty((3, quota), np.int32)
    for row in range(len(sources) * part // parts, len(sources) * (part + 1) // parts):
        source, known, count = sources[row], 2 * row + 1, 0
        marks[source], best[:], items[:] = known, 0, -1
        for entry in range(offsets[source], offsets[source + 1]):
            if ways[entry] & OUTGOING:
                marks[nodes[entry]] = known

        degree = offsets[source + 1] - offsets[source]
        taken = min(degree, MOST_FOLLOWED)
        for step in range(taken):
            entry = offsets[source] + spaced(step, degree, taken)
            count = _spread(offsets, nodes, nodes[entry], 1.0, weights, reached, count)
            if ways[entry] == INCOMING:  # the edge back is still open
                reached[count] = nodes[entry]
                weights[nodes[entry]] += 1
                count += 1
        for node in reached[:count]:
            weight, weights[node] = weights[node], 0
            if weight > best[2, -1] and node != source:
                insert(best[2], items[2], weight, node)  # the third step starts from these
            if weight and is_target[node] and marks[node] != known:
                _offer(offsets, best[0], items[0], weight, node)

        count = 0
        for place in range(quota):
            if items[2, place] >= 0:
                count = _spread(offsets, nodes, items[2, place], best[2, place], weights, reached, count)
        for node in reached[:count]:
            weight, weights[node] = weights[node], 0
            if weight and is_target[node] and marks[node] != known:
                _offer(offsets, best[1], items[1], weight, node)

        count = 0
        for rule in range(2):
            count = _take(items[rule], quota, marks, known, found[row], count)
            count = _take(near[row, rule], quota, marks, known, found[row], count)
        _take(by_degree, hubs, marks, known, found[row], count)


@kernel
def _spread(
    offsets: np.ndarray,
    nodes: np.ndarray,
    node: int,
    weight: float,
    weights: np.ndarray,
    reached: np.ndarray,
    count: int,
) -> int:
    """Share a weight among a node's neighbours, and list them in `reached` from `count` on. Returns the new count."""
    degree = offsets[node + 1] - offsets[node]
    taken = min(degree, MOST_FOLLOWED)
    for step in range(taken):
        reached[count + step] = nodes[offsets[node] + spaced(step, degree, taken)]
        weights[reached[count + step]] += weight / degree
    return count + taken


@kernel
def _offer(offsets: np.ndarray, best: np.ndarray, items: np.ndarray, weight: float, node: int) -> None:
    """Of two nodes that are as easily reached, the better connected is the likelier."""
    value = np.float32(weight * math.sqrt(offsets[node + 1] - offsets[node]))
    if value > best[-1]:
        insert(best, items, value, node)


@kernel
def _take(listed: np.ndarray, quota: int, marks: np.ndarray, known: int, found: np.ndarray, count: int) -> int:
    """Add the first `quota` nodes of a list that are not ruled out, unless they are there. Returns the new count."""
    for node in listed:
        if node < 0 or not quota:
            break
        if marks[node] != known:
            quota -= 1
            if marks[node] != known + 1:
                marks[node], found[count] = known + 1, node
                count += 1
    return count
