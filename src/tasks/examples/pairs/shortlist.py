"""The few nodes that are worth scoring as a node's next neighbour, out of all there are."""

import math

import numpy as np
from scipy import sparse

from ....ops.cpu.compiling import kernel
from ....ops.cpu.largest import insert
from ....ops.cpu.threads import on_threads, parts_for
from .nearest import best_among, nearest
from .neighbours import INCOMING, MOST_FOLLOWED, OUTGOING, Neighbours, spaced

ALL_UP_TO = 300  # nodes, among which every pair is scored
QUOTAS = 10, 40  # the range of how many candidates each rule names; the larger the graph, the fewer
PAIRS_PER_RULE = 400_000
HUBS, HUB_SHARE = 2048, 0.01  # the hubs are the more of these
HUB_BONUS = 0.15  # what a factor of e in degree is worth in cosine
WORK_PER_NODE = 4096
TWO_STEPS, THREE_STEPS, TO_HUBS, BEAM = range(4)  # the lists of best nodes that a walk keeps


class Shortlist:
    """For each of `sources`, nodes among `targets` that it has no edge to yet, by six rules.

    They name the nodes that are best reached in two steps, those in three, and the hubs in three; the nodes with the
    nearest vectors, and the hubs with those; and the largest hubs, which make sure of `count` candidates.
    """

    def __init__(
        self, neighbours: Neighbours, vectors: np.ndarray, sources: np.ndarray, targets: np.ndarray, count: int
    ) -> None:
        self.neighbours, self.sources, self.degrees = neighbours, sources.astype(np.int32), neighbours.degrees
        self.by_degree = targets[np.argsort(-self.degrees[targets], kind="stable")].astype(np.int32)
        self.is_target = np.zeros(len(vectors), bool)
        self.is_target[targets] = True
        self.quota = max(int(np.clip(PAIRS_PER_RULE // len(vectors), *QUOTAS)), count)
        self.largest = len(targets) if len(vectors) <= ALL_UP_TO else max(self.quota // 2, count)
        self.width = 5 * self.quota + self.largest
        self.last_steps = _last_steps(neighbours, self.by_degree[: max(HUBS, int(HUB_SHARE * len(targets)))])
        # Twice the quota, since many of the nearest are neighbours already.
        hubs = self.by_degree[:HUBS]
        near_hubs = best_among(vectors, sources, hubs, 2 * self.quota, HUB_BONUS * np.log1p(self.degrees[hubs]))
        self.near = np.stack([nearest(vectors, sources, targets, 2 * self.quota), near_hubs], axis=1)

    def of(self, rows: slice) -> np.ndarray:
        """(S, width) for these of the sources, in order of falling degree, and then -1."""
        sources = self.sources[rows]
        found = np.full((len(sources), self.width), -1, np.int32)
        lists = self.last_steps, self.is_target, self.by_degree, self.near[rows], self.quota, self.largest
        _gather_all(WORK_PER_NODE * len(sources), (*self.neighbours[:3], sources, *lists, found))
        # In this order the pairs in which the source has the lower degree stand together, and share its walks.
        order = np.argsort(np.where(found < 0, 1, -self.degrees[found]), axis=1, kind="stable")
        return np.take_along_axis(found, order, axis=1)


def _last_steps(neighbours: Neighbours, hubs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A CSR matrix from each node to the places of the hubs that follow it, weighted as in `pair_features`."""
    degrees = neighbours.degrees
    taken = np.minimum(degrees[hubs], MOST_FOLLOWED)
    places, steps = np.nonzero(np.arange(MOST_FOLLOWED) < taken[:, None])
    nodes = neighbours.nodes[neighbours.offsets[hubs[places]] + steps * degrees[hubs[places]] // taken[places]]
    weights = degrees[hubs[places]] / taken[places] / np.sqrt(degrees[nodes])
    matrix = sparse.csr_array((weights, (nodes, places)), (len(degrees), len(hubs)))
    return matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data.astype(np.float32)


@kernel
def _gather_all(work: int, arguments: tuple) -> None:
    on_threads(_gather, parts_for(work), arguments)


@kernel
def _gather(
    offsets: np.ndarray,
    nodes: np.ndarray,
    ways: np.ndarray,
    sources: np.ndarray,
    last_steps: tuple,
    is_target: np.ndarray,
    by_degree: np.ndarray,
    near: np.ndarray,
    quota: int,
    largest: int,
    found: np.ndarray,
    part: int,
    parts: int,
) -> None:
    marks = np.zeros(len(is_target), np.int32)  # 2 · row + 1 rules a node out, and 2 · row + 2 says that it is taken
    two, three = np.zeros(len(is_target), np.float32), np.zeros(len(is_target), np.float32)  # weights of walks
    room = max(quota, MOST_FOLLOWED + 1) * MOST_FOLLOWED
    in_two, in_three, hubs = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(len(by_degree), np.int32)
    best, items = np.empty((4, quota), np.float32), np.empty((4, quota), np.int32)
    starts, places, weights = last_steps

    for row in range(len(sources) * part // parts, len(sources) * (part + 1) // parts):
        source, known = np.int64(sources[row]), 2 * row + 1
        marks[source], best[:], items[:] = known, 0, -1
        reached = _walk_two_steps(offsets, nodes, source, two, in_two)
        for entry in range(offsets[source], offsets[source + 1]):
            if ways[entry] & OUTGOING:
                marks[nodes[entry]] = known
            if ways[entry] == INCOMING and reached < room:  # the edge back is still open
                in_two[reached] = nodes[entry]
                two[nodes[entry]] += 1
                reached += 1

        count = 0
        for node in in_two[:reached]:
            weight = two[node]
            if weight > 0 and node != source:
                two[node] = -weight  # so that it counts once
                if weight > best[BEAM, -1]:
                    insert(best[BEAM], items[BEAM], weight, node)
                if is_target[node] and marks[node] != known:
                    _offer(offsets, best[TWO_STEPS], items[TWO_STEPS], weight, node)
                for entry in range(starts[node], starts[node + 1]):
                    if not three[places[entry]]:
                        hubs[count] = places[entry]
                        count += 1
                    three[places[entry]] += weight * weights[entry]
        for place in hubs[:count]:
            node = by_degree[place]
            if marks[node] != known:
                _offer(offsets, best[TO_HUBS], items[TO_HUBS], (three[place] + 0.1) * (2 if two[node] else 1), node)
            three[place] = 0
        for node in in_two[:reached]:
            two[node] = 0

        for node in in_three[: _third_step(offsets, nodes, best[BEAM], items[BEAM], three, in_three)]:
            if three[node] and is_target[node] and marks[node] != known:
                _offer(offsets, best[THREE_STEPS], items[THREE_STEPS], three[node], node)
            three[node] = 0

        count = 0
        for rule in range(BEAM):
            count = _take(items[rule], quota, marks, known, found[row], count)
        for rule in range(near.shape[1]):
            count = _take(near[row, rule], quota, marks, known, found[row], count)
        _take(by_degree, largest, marks, known, found[row], count)


@kernel
def _walk_two_steps(offsets: np.ndarray, nodes: np.ndarray, start: int, walks: np.ndarray, reached: np.ndarray) -> int:
    """Add each walk start-a-b to `walks[b]`, at the weight degree(a)^-½. Returns how many b it lists in `reached`."""
    degree, count = offsets[start + 1] - offsets[start], 0
    taken = min(degree, MOST_FOLLOWED)
    for step in range(taken):
        middle = nodes[offsets[start] + spaced(step, degree, MOST_FOLLOWED)]
        first, onward = offsets[middle], offsets[middle + 1] - offsets[middle]
        followed = min(onward, MOST_FOLLOWED)
        weight = degree / taken * math.sqrt(onward) / followed
        for further in range(followed):
            node = np.uint32(nodes[np.uint64(first + spaced(further, onward, MOST_FOLLOWED))])
            reached[np.uint64(count + further)] = node
            walks[node] += weight
        count += followed
    return count


@kernel
def _third_step(
    offsets: np.ndarray,
    nodes: np.ndarray,
    weights: np.ndarray,
    beam: np.ndarray,
    walks: np.ndarray,
    reached: np.ndarray,
) -> int:
    """Add the weights of the beam's nodes to their neighbours' `walks`. Returns how many it lists in `reached`."""
    count = 0
    for place in range(len(beam)):
        if beam[place] >= 0:
            first, degree = offsets[beam[place]], offsets[beam[place] + 1] - offsets[beam[place]]
            taken = min(degree, MOST_FOLLOWED)
            for step in range(taken):
                reached[count] = nodes[first + spaced(step, degree, MOST_FOLLOWED)]
                walks[reached[count]] += weights[place] / math.sqrt(degree)
                count += 1
    return count


@kernel
def _offer(offsets: np.ndarray, best: np.ndarray, items: np.ndarray, weight: float, node: int) -> None:
    """Of two nodes that are as easily reached, the better connected is the likelier."""
    value = np.float32(weight * math.sqrt(math.sqrt(offsets[node + 1] - offsets[node])))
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
