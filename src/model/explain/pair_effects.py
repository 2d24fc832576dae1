"""Why a pair has its score: what each of its shared neighbours adds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...graph import Graph
from ...tasks.examples.pairs.cosines import cosines
from ...tasks.examples.pairs.pair_features import distance
from ...tasks.examples.pairs.scoring import PairScores

MOST_TRIED = 12


class SharedNeighbour(NamedTuple):
    id: Any
    effect: float  # by how much the pair's score falls without its edges to the two ends
    without: float  # the score then
    degree: int


@dataclass(frozen=True, repr=False)
class PairEffects:
    """Why two nodes have their score. Ids have the graph's types, or are `kind:id` if it has several kinds.

    Attributes:
        is_linked: Whether they have an edge already, in either direction. The score does not count that edge.
        shared: How many neighbours they share.
        neighbours: Those that say the most, from the largest effect to the smallest.
        distance: The steps between them, or None if a short search finds no path.
        feature_cosine: None if the nodes have no features.
    """

    ends: tuple[Any, ...]
    degrees: tuple[int, ...]
    score: float
    is_linked: bool
    shared: int
    neighbours: tuple[SharedNeighbour, ...]
    distance: int | None
    feature_cosine: float | None


def pair_effects(graph: Graph, scores: PairScores, pair: np.ndarray) -> PairEffects:
    """Those with the lowest degrees are tried, since they say the most. The vectors stay as they are."""
    inputs, pairs, ends = scores.inputs, pair[None], scores.numbers[pair]
    degrees, score = inputs.neighbours.degrees, float(scores(pairs)[0])
    shared = np.intersect1d(inputs.neighbours.around(ends[0]), inputs.neighbours.around(ends[1]))
    names = (graph.ids if graph.kinds is None else graph.id_texts)[scores.rows]
    reasons = []
    for node in shared[np.argsort(degrees[shared], kind="stable")][:MOST_TRIED]:
        without = float(scores(pairs, inputs.without(np.column_stack([ends, [node, node]])))[0])
        reasons.append(SharedNeighbour(names[[node]].tolist()[0], score - without, without, int(degrees[node])))
    return PairEffects(
        ends=tuple(names[ends].tolist()),
        degrees=tuple(degrees[ends].tolist()),
        score=score,
        is_linked=bool(graph.undirected[pair[0], pair[1]]),
        shared=len(shared),
        neighbours=tuple(sorted(reasons, key=lambda reason: -reason.effect)),
        distance=distance(inputs.neighbours, ends),
        feature_cosine=None if inputs.features is None else float(cosines(inputs.features, ends[None])[0]),
    )
