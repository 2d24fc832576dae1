"""What the edges say about a pair of nodes, at a bounded cost. An edge between the two themselves is passed over.

The scales are fixed, and bring each column to about the range from 0 to 5.
"""

import math

import numpy as np

from ....ops.cpu.compiling import kernel
from ....ops.cpu.threads import on_threads, parts_for
from .linkable import UNDIRECTED_INPUTS
from .neighbours import INCOMING, MOST_FOLLOWED, OUTGOING, Neighbours, find, spaced

MOST_COMPARED = 512  # neighbours of one end that are looked up at the other
SEARCH_BUDGET = 1024  # edges
WORK_PER_PAIR = 512
MET, RAN_DRY, OUT_OF_BUDGET = range(3)


def pair_features(neighbours: Neighbours, kinds: np.ndarray, pairs: np.ndarray, width: int) -> np.ndarray:
    """(P, width). Any columns after the first UNDIRECTED_INPUTS tell the source from the target."""
    features, pairs = np.zeros((len(pairs), width), np.float32), np.ascontiguousarray(pairs, np.int32)
    _measure_all(WORK_PER_PAIR * len(pairs), (*neighbours, kinds, pairs, features))
    return features


def distance(neighbours: Neighbours, pair: np.ndarray) -> int | None:
    """The steps between two nodes as the scorer is told them, or None if its bounded search finds no path."""
    closeness = pair_features(neighbours, np.zeros(len(neighbours.summary), np.int32), pair[None], UNDIRECTED_INPUTS)[
        0, 9
    ]
    return round(4 / closeness) if closeness else None


@kernel
def _measure_all(work: int, arguments: tuple) -> None:
    on_threads(_measure, parts_for(work), arguments)


@kernel
def _measure(
    offsets: np.ndarray,
    nodes: np.ndarray,
    ways: np.ndarray,
    summary: np.ndarray,
    kinds: np.ndarray,
    pairs: np.ndarray,
    features: np.ndarray,
    part: int,
    parts: int,
) -> None:
    last_steps = np.zeros(len(kinds), np.float32)
    stamps, queues = np.zeros(len(kinds), np.int32), np.empty((2, SEARCH_BUDGET + 2), np.int32)
    fronts, shared = np.empty((2, 3), np.int64), np.empty(6)

    for pair in range(len(pairs) * part // parts, len(pairs) * (part + 1) // parts):
        u, v, row = np.int64(pairs[pair, 0]), np.int64(pairs[pair, 1]), features[pair]
        entry = find(offsets, nodes, u, v)
        way = ways[entry] if entry >= 0 else 0
        degree_u, around_u = _apart_from(offsets, summary, u, v, way != 0)
        degree_v, around_v = _apart_from(offsets, summary, v, u, way != 0)
        is_directed = len(row) > UNDIRECTED_INPUTS
        if is_directed:
            forth, back = way & OUTGOING != 0, way & INCOMING != 0
            row[13], row[14] = math.log1p(summary[u, 1] - forth), math.log1p(summary[u, 2] - back)
            row[15], row[16] = math.log1p(summary[v, 1] - back), math.log1p(summary[v, 2] - forth)

        # The other columns are the same in either order of the ends.
        is_turned = around_u > around_v if degree_u == degree_v else degree_u > degree_v
        is_turned = is_turned if kinds[u] == kinds[v] else kinds[u] > kinds[v]
        if is_turned:
            u, v, degree_u, degree_v, around_u, around_v = v, u, degree_v, degree_u, around_v, around_u

        _share(offsets, nodes, ways, u, v, shared)
        if is_directed:
            row[17], row[18] = math.log1p(shared[2]), math.log1p(shared[3])
            row[19 + is_turned], row[20 - is_turned] = math.log1p(shared[4]), math.log1p(shared[5])
        three_steps = _three_steps(offsets, nodes, u, v, last_steps)

        steps, outcome = 2 if shared[0] else 3, MET
        if not (shared[0] or three_steps):
            steps, outcome = _search(offsets, nodes, u, v, stamps, 2 * pair + 1, way != 0, queues, fronts)
        row[0], row[1], row[2], row[3] = math.log1p(degree_u), math.log1p(degree_v), degree_u == 0, degree_v == 0
        row[4], row[5] = around_u, around_v
        row[6], row[7], row[8] = math.log1p(shared[0]), math.log1p(10 * shared[1]), math.log1p(10 * three_steps) / 2
        row[9], row[10] = 4 / steps if outcome == MET else 0, math.log(max(steps, 1))
        row[11], row[12] = outcome == RAN_DRY, outcome == OUT_OF_BUDGET


@kernel
def _apart_from(offsets: np.ndarray, summary: np.ndarray, node: int, other: int, is_linked: bool) -> tuple[int, float]:
    """The node's degree and its neighbours' mean log-degree, as they would be without `other`."""
    degree, mean = offsets[node + 1] - offsets[node], 1.0 * summary[node, 0]
    if not is_linked:
        return degree, mean
    total = mean * degree - math.log1p(offsets[other + 1] - offsets[other])
    return degree - 1, total / (degree - 1) if degree > 1 else 0.0


@kernel
def _share(offsets: np.ndarray, nodes: np.ndarray, ways: np.ndarray, u: int, v: int, shared: np.ndarray) -> None:
    """Shared neighbours a: their number, the sum of 1 / degree, and those with u→a←v, u←a→v, u→a→v and u←a←v."""
    shared[:] = 0
    degree = offsets[u + 1] - offsets[u]
    taken = min(degree, MOST_COMPARED)
    for step in range(taken):
        at_u = offsets[u] + spaced(step, degree, MOST_COMPARED)
        node = nodes[at_u]
        at_v = find(offsets, nodes, v, node)
        if at_v >= 0:
            weight = degree / taken
            from_u, to_u = ways[at_u] & OUTGOING != 0, ways[at_u] & INCOMING != 0
            from_v, to_v = ways[at_v] & OUTGOING != 0, ways[at_v] & INCOMING != 0
            shared[0] += weight
            shared[1] += weight / (offsets[node + 1] - offsets[node])
            shared[2] += weight * (from_u and from_v)
            shared[3] += weight * (to_u and to_v)
            shared[4] += weight * (from_u and to_v)
            shared[5] += weight * (to_u and from_v)


@kernel
def _three_steps(offsets: np.ndarray, nodes: np.ndarray, u: int, v: int, last_steps: np.ndarray) -> float:
    """The sum of (degree(a) · degree(b))^-½ over the paths u-a-b-v (Kovács et al. 2019). `last_steps` is left at 0."""
    degree_u, degree_v = offsets[u + 1] - offsets[u], offsets[v + 1] - offsets[v]
    from_u, from_v, total = min(degree_u, MOST_FOLLOWED), min(degree_v, MOST_FOLLOWED), 0.0
    for step in range(from_v):
        b = _followed(nodes, offsets[v], step, degree_v)
        last_steps[b] = 1 / math.sqrt(offsets[b + 1] - offsets[b])
    last_steps[u] = 0
    for step in range(from_u):
        a = _followed(nodes, offsets[u], step, degree_u)
        first, degree, arrived = offsets[a], offsets[a + 1] - offsets[a], np.float32(0)
        for further in range(min(degree, MOST_FOLLOWED) if a != v else 0):
            arrived += last_steps[_followed(nodes, first, further, degree)]
        if arrived:
            total += float(arrived) * math.sqrt(degree) / min(degree, MOST_FOLLOWED)
    for step in range(from_v):
        last_steps[_followed(nodes, offsets[v], step, degree_v)] = 0
    return total * degree_u / from_u * degree_v / from_v if total else 0.0


@kernel
def _followed(nodes: np.ndarray, first: int, step: int, degree: int) -> np.uint32:
    return np.uint32(nodes[np.uint64(first + spaced(step, degree, MOST_FOLLOWED))])


@kernel
def _search(
    offsets: np.ndarray,
    nodes: np.ndarray,
    u: int,
    v: int,
    stamps: np.ndarray,
    stamp: int,
    is_linked: bool,
    queues: np.ndarray,
    fronts: np.ndarray,
) -> tuple[int, int]:
    """Breadth first from both ends, always on the cheaper side. Returns the steps taken, and how the search ended.

    A side marks its nodes with `stamp` plus its number. Its front is a span of its queue, and that span's edges.
    """
    for side in range(2):
        root = v if side else u
        queues[side, 0], stamps[root] = root, stamp + side
        fronts[side, 0], fronts[side, 1], fronts[side, 2] = 0, 1, offsets[root + 1] - offsets[root]
    steps, budget = 0, SEARCH_BUDGET
    if is_linked:
        fronts[0, 2] -= 1
        fronts[1, 2] -= 1
    while True:
        side = 0 if fronts[0, 2] <= fronts[1, 2] else 1
        if fronts[side, 2] == 0:
            return steps, RAN_DRY
        steps, budget = steps + 1, budget - fronts[side, 2]
        if budget < 0:
            return steps, OUT_OF_BUDGET
        end, own, opposite = np.uint64(fronts[side, 1]), stamp + side, stamp + 1 - side
        for place in range(np.uint64(fronts[side, 0]), end):
            node, passed_over = np.uint32(queues[side, place]), -1 if place else queues[1 - side, 0]
            for entry in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
                other = np.uint32(nodes[entry])
                if other == passed_over:  # the pair's own edge
                    continue
                seen = stamps[other]
                if seen == opposite:
                    return steps, MET
                # Whether a node is new is a toss-up, so a branch on that would cost more than these two writes.
                stamps[other], queues[side, end] = own, other
                end += np.uint64(seen != own)
        edges = 0
        for place in range(np.uint64(fronts[side, 1]), end):
            node = np.uint32(queues[side, place])
            edges += offsets[node + 1] - offsets[node]
        fronts[side, 0], fronts[side, 1], fronts[side, 2] = fronts[side, 1], end, edges
