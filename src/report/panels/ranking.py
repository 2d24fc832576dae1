"""How well a model ranks held-out edges, and which new links it suggests."""

from typing import cast

import numpy as np
from markupsafe import Markup

from ...splits.edges import EdgeSplit
from ...tasks.examples import Pairs
from ...tasks.examples.pairs.pairs import TOP
from ...tasks.examples.results import PART_NAMES
from ...tasks.sampling import at_most
from ...tasks.targets.ranking import score_of_a_hit
from .. import plots
from ..diagnostics import LISTED_ROWS, LONGEST_NAME, Diagnostics, Pieces
from ..text import shortened

MOST_SOURCES = 1000


class RankingDiagnostics(Diagnostics):
    split: EdgeSplit

    def _share_judged(self, size: int) -> str:
        return f"{size - left_out:,} of " if (left_out := self.split.left_out(self.part)) else ""

    def remarks(self) -> list[str]:
        if not self.judged_in_words:
            return []
        count, edge = self.split.left_out(self.part), f"{PART_NAMES[self.part]} edge"
        others = f"One {edge} is" if count == 1 else f"The other {count:,} {edge}s are"
        left_out = (
            f"{others} left out, since an end has no training edge. Such a node may be in the data only because of the "
            "edge to be found, which would give that away."
        )
        return [
            f"The model ranks {self.judged_in_words}, which it never saw, among as many pairs that have no edge. "
            "A random order would score 0.5 in ROC AUC.",
            *([left_out] if count else []),
            f"In use, far more pairs have no edge. The recall in each node's top {TOP} is measured against them all.",
        ]


def ranking(found: RankingDiagnostics) -> Pieces:
    if not (found.judged_in_words and (scored := found.findings.scored)):
        return
    outputs, is_edge = found.findings.task.examples.held_out(found.target, scored, found.split, found.part)
    scores = found.target.estimates(outputs)
    caption = "The less the two overlap, the better. A score only ranks pairs: it is not a probability."
    if (bar := score_of_a_hit(scores, is_edge)) is not None:
        caption += " Hits@100 is the share of the edges to the right of the dotted line, the 100th best other pair."
    yield found.heading("Do edges score above other pairs?")
    yield found.chart("ranking", plots.pair_scores(scores[is_edge], scores[~is_edge], bar), caption)


def suggested_links(found: RankingDiagnostics) -> Pieces:
    """The best of some nodes' first suggestions."""
    from ...tasks.examples.pairs.suggestions import suggest

    assert found.findings.encoded
    graph, examples = found.graph, cast(Pairs, found.findings.task.examples)
    sources = at_most(MOST_SOURCES, np.arange(graph.num_nodes))
    pairs, scores, _ = suggest(examples.scorer(found.findings.encoded), sources, 1)
    best = np.unique(pairs if examples.directed else np.sort(pairs), axis=0, return_index=True)[1]
    rows = []
    for place in best[np.argsort(-scores[best], kind="stable")[:LISTED_ROWS]]:
        source, target = (shortened(name, LONGEST_NAME) for name in graph.id_texts[pairs[place]])
        shared = len(np.intersect1d(*(graph.undirected[[end]].nonzero()[1] for end in pairs[place])))
        rows.append(
            {"Source": source, "Target": target, "Score": f"{scores[place]:.2f}", "Shared neighbours": f"{shared:,}"}
        )
    yield found.heading("Suggested links")
    if not rows:
        yield "None: no pair that could be linked lacks an edge."
        return
    yield Markup(
        "<p>The best-scoring pairs that have no edge, from one suggestion for each {}. <code>predict --top</code> "
        "lists them for every node.</p>"
    ).format(f"of {len(sources):,} random nodes" if len(sources) < graph.num_nodes else "node")
    yield found.table(rows, names=2)
