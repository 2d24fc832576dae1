"""Each node's likeliest new neighbours, and how many held-out edges are among them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ....splits.edges import EdgeSplit
from ....splits.non_edges import has_edges
from ....system.progress import progress_bar
from .nearest import unit_rows
from .recall import Recall
from .scoring import PairScores
from .shortlist import Shortlist

PAIRS_AT_ONCE = 1 << 18


class Suggestions(NamedTuple):
    """A row for each, in the order of the sources, and within those by rank."""

    pairs: np.ndarray
    scores: np.ndarray
    ranks: np.ndarray  # from 1


def suggest(scores: PairScores, sources: np.ndarray, count: int, test: Recall | None = None) -> Suggestions:
    """Up to `count` for each source. The graph's own edges are never suggested, nor any that `test` rules out."""
    is_target, left_out = (test.is_target[scores.rows], test.known) if test else (True, None)
    inputs, vectors, sources = scores.inputs, unit_rows(scores.outputs), scores.numbers[sources]
    found = [Suggestions(np.zeros((0, 2), np.int32), np.zeros(0, np.float32), np.zeros(0, np.int32))]
    with progress_bar("Finding links", len(sources), "node") as bar:
        for kind, places in enumerate(inputs.places):
            own, targets = (
                sources[inputs.kinds[sources] == kind],
                np.flatnonzero(is_target & (places[inputs.kinds] >= 0)),
            )
            if not (len(own) and len(targets)):
                continue
            shortlist = Shortlist(inputs.neighbours, vectors, own, targets, count)
            step = max(PAIRS_AT_ONCE // shortlist.width, 1)
            for top in range(0, len(own), step):
                rows = slice(top, top + step)
                found.append(_best(scores, shortlist.sources[rows], shortlist.of(rows), count, left_out))
                bar.update(len(own[rows]))
    joined = [np.concatenate(column) for column in zip(*found, strict=True)]
    order = np.argsort(joined[0][:, 0], kind="stable")
    return Suggestions(*(column[order] for column in joined))


def _best(
    scores: PairScores, sources: np.ndarray, candidates: np.ndarray, count: int, left_out: sparse.csr_array | None
) -> Suggestions:
    pairs, is_open = scores.rows[np.stack(np.broadcast_arrays(sources[:, None], candidates), axis=-1)], candidates >= 0
    if left_out is not None:
        is_open[is_open] = ~has_edges(left_out, pairs[is_open])
    table = np.full(candidates.shape, -np.inf, np.float32)
    table[is_open] = scores(pairs[is_open])
    best = np.argsort(-table, axis=1, kind="stable")[:, :count]
    rows, ranks = np.nonzero(np.take_along_axis(is_open, best, axis=1))
    return Suggestions(pairs[rows, best[rows, ranks]], table[rows, best[rows, ranks]], ranks.astype(np.int32) + 1)


def recalls(scores: PairScores, split: EdgeSplit, count: int) -> np.ndarray:
    """For each of `Recall.sources`, the share of its test edges that are among its suggestions."""
    test = Recall(split, scores.inputs.linkable.directed)
    return test.of(suggest(scores, test.sources, count, test).pairs)
