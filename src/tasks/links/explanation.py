"""Why a pair has its score: what each of its shared neighbours adds."""

import numpy as np

from ...graph import Graph
from ..results import PairReasons, SharedNeighbour
from .cosines import cosines
from .pair_features import distance
from .scoring import PairScores

MOST_TRIED = 12


def explain_pair(graph: Graph, scores: PairScores, pair: np.ndarray) -> PairReasons:
    """Those with the lowest degrees are tried, since they say the most. The vectors stay as they are."""
    inputs, pairs, ends = scores.inputs, pair[None], scores.numbers[pair]
    degrees, score = inputs.neighbours.degrees, float(scores(pairs)[0])
    shared = np.intersect1d(inputs.neighbours.around(ends[0]), inputs.neighbours.around(ends[1]))
    names = (graph.ids if graph.kinds is None else graph.id_texts)[scores.rows]
    reasons = []
    for node in shared[np.argsort(degrees[shared], kind="stable")][:MOST_TRIED]:
        without = float(scores(pairs, inputs.without(np.column_stack([ends, [node, node]])))[0])
        reasons.append(SharedNeighbour(names[[node]].tolist()[0], score - without, without, int(degrees[node])))
    return PairReasons(
        ends=tuple(names[ends].tolist()),
        degrees=tuple(degrees[ends].tolist()),
        score=score,
        is_linked=bool(graph.undirected[pair[0], pair[1]]),
        shared=len(shared),
        neighbours=tuple(sorted(reasons, key=lambda reason: -reason.effect)),
        distance=distance(inputs.neighbours, ends),
        feature_cosine=None if inputs.features is None else float(cosines(inputs.features, ends[None])[0]),
    )
