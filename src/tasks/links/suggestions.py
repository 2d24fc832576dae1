"""Each node's likeliest new neighbours, and how many held-out edges are among them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...graph import Split
from ...splits.edges import linked
from ...splits.non_edges import has_edges
from ...system.progress import progress_bar
from .candidates import Candidates
from .nearest import unit_rows
from .scoring import PairScores

PAIRS_AT_ONCE = 1 << 18
RECALL_SAMPLE = 1000  # nodes


class Suggestions(NamedTuple):
    """A row for each, in the order of the sources, and within those by rank."""

    pairs: np.ndarray
    scores: np.ndarray
    ranks: np.ndarray  # from 1


def suggest(
    scores: PairScores, sources: np.ndarray, count: int, left_out: sparse.csr_array | None = None
) -> Suggestions:
    """Up to `count` for each source. The graph's own edges are never suggested, nor those stored in `left_out`."""
    inputs, vectors = scores.inputs, unit_rows(scores.outputs)
    found = [Suggestions(np.zeros((0, 2), np.int32), np.zeros(0, np.float32), np.zeros(0, np.int32))]
    with progress_bar("Finding links", len(sources), "node") as bar:
        for kind, places in enumerate(inputs.places):
            own, targets = sources[inputs.kinds[sources] == kind], np.flatnonzero(places[inputs.kinds] >= 0)
            if not (len(own) and len(targets)):
                continue
            candidates = Candidates(inputs.neighbours, vectors, own, targets, count)
            step = max(PAIRS_AT_ONCE // candidates.width, 1)
            for top in range(0, len(own), step):
                rows = slice(top, top + step)
                found.append(_best(scores, candidates.sources[rows], candidates.of(rows), count, left_out))
                bar.update(len(own[rows]))
    joined = [np.concatenate(column) for column in zip(*found, strict=True)]
    order = np.argsort(joined[0][:, 0], kind="stable")
    return Suggestions(*(column[order] for column in joined))


def _best(
    scores: PairScores, sources: np.ndarray, candidates: np.ndarray, count: int, left_out: sparse.csr_array | None
) -> Suggestions:
    pairs, is_open = np.stack(np.broadcast_arrays(sources[:, None], candidates), axis=-1), candidates >= 0
    if left_out is not None:
        is_open[is_open] = ~has_edges(left_out, pairs[is_open])
    table = np.full(candidates.shape, -np.inf, np.float32)
    table[is_open] = scores(pairs[is_open])
    best = np.argsort(-table, axis=1, kind="stable")[:, :count]
    rows, ranks = np.nonzero(np.take_along_axis(is_open, best, axis=1))
    return Suggestions(pairs[rows, best[rows, ranks]], table[rows, best[rows, ranks]], ranks.astype(np.int32) + 1)


def recall(scores: PairScores, split: Split, count: int) -> float:
    """The share of a node's test edges that are among its suggestions, averaged over a sample of those that have any.

    The validation edges are known by then, so they take up no place in the lists.
    """
    nodes = len(scores.outputs)
    wanted = linked(split.test, nodes, scores.inputs.layout.directed)
    sizes = np.diff(wanted.indptr)
    sources = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(sizes))[:RECALL_SAMPLE])
    pairs = suggest(scores, sources, count, linked(split.val, nodes)).pairs
    return float(np.sum(1 / sizes[pairs[has_edges(wanted, pairs), 0]]) / len(sources))
