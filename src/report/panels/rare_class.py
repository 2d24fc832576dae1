"""How well a model finds the rarer of two classes, if that is its job."""

from functools import cached_property

import numpy as np

from ...system.amounts import chance
from ...tasks.targets import TwoClasses
from ...tasks.targets.scores import RankingCurve
from .. import plots
from ..diagnostics import LONGEST_NAME, Pieces, Row
from ..text import shortened
from .classes import ClassDiagnostics

MOST_DEPTHS = 8


class TwoClassDiagnostics(ClassDiagnostics):
    target: TwoClasses

    @property
    def goes_by_accuracy(self) -> bool:
        """Accuracy and the confidence in the likelier class are near 100 % for any model of a rare class."""
        return super().goes_by_accuracy and not self.target.seeks_rare_class

    @cached_property
    def curve(self) -> RankingCurve | None:
        """None unless the rare class is sought, and the judged examples have both classes."""
        curve = self.target.ranking(*self.judged) if self.target.seeks_rare_class and len(self.rows) else None
        return curve if curve and curve.scores() else None

    def sought(self, most: int = LONGEST_NAME) -> str:
        """The rare class in words. A name such as "yes" means little without its column."""
        name = shortened(self.target.class_texts[self.target.rare], most)
        return f"{shortened(self.column, most)} = {name}" if self.column else f"the class {name}"

    def likeliest(self, rows: np.ndarray) -> np.ndarray:
        return rows[np.argsort(-self.estimates[rows, self.target.rare], kind="stable")]

    def remarks(self) -> list[str]:
        if not (self.target.seeks_rare_class and len(self.rows)):
            return super().remarks()
        (hits, given, actual), judged = self.counts[:, self.target.rare].tolist(), self.judged_in_words
        (rule,) = self.threshold or [f"{self.target.rule(self.noun)}."]
        if not actual:
            return [rule, f"None of {judged} has that class, so precision and recall are unknown."]
        share = actual / len(self.rows)
        return [
            f"{rule} That flags {given:,} of {judged}, and finds {hits:,} of the {actual:,} that have the class.",
            f"One {self.noun} in {1 / share:,.0f} has it, so a random ranking would score about {share:.2%} in average "
            f"precision, and flagging no {self.noun} would score {1 - share:.2%} in accuracy.",
        ]

    def _sureness(self, estimates: np.ndarray) -> tuple[str, np.ndarray]:
        if not self.target.seeks_rare_class:
            return super()._sureness(estimates)
        return f"Probability of {self.target.class_texts[self.target.rare]}", estimates[:, self.target.rare]


def precision_recall(found: TwoClassDiagnostics) -> Pieces:
    if not found.curve:
        return
    hits, given, actual = found.counts[:, found.target.rare].tolist()
    marked = (hits / actual, hits / given) if given else None
    caption = (
        "A lower threshold moves to the right: it finds more of the class, at the price of more false alarms. The area "
        "under the curve is the average precision."
    ) + ("" if marked else f" No {found.noun} lies above the threshold, so it has no mark.")
    picture = plots.precision_recall(found.curve.recall, found.curve.precision, marked, found.sought(18))
    yield found.heading("Precision against recall")
    yield found.chart("precision_recall", picture, caption)


def top_nodes(found: TwoClassDiagnostics) -> Pieces:
    if not found.curve:
        return
    ranked, rare, rows = found.likeliest(found.rows), found.target.rare, list[Row]()
    hits, rounded = np.cumsum(found.labels.values[ranked] == rare), np.outer(10 ** np.arange(7), (1, 2, 5)).ravel()
    depths = rounded[(np.clip(hits[-1] / 20, 5, 100) <= rounded) & (rounded < len(ranked))]
    for depth in depths[:MOST_DEPTHS].tolist() or [len(ranked)]:
        lowest, count = found.estimates[ranked[depth - 1], rare], hits[depth - 1]
        shares = {"Precision": f"{count / depth:.1%}", "Recall": f"{count / hits[-1]:.1%}"}
        rows.append({"Top": f"{depth:,}", "Down to": chance(float(lowest)), "Found": f"{count:,}", **shares})
        if count == hits[-1]:
            break
    yield found.heading(f"What checking the top {found.noun}s would find")
    yield f"Sort {found.judged_in_words} by their probability of {found.sought()}, and check them from the top."
    yield found.table(rows, stacks=False)


def likeliest(found: TwoClassDiagnostics) -> Pieces:
    """Training examples are left out, since the model has been told their class."""
    if not found.target.seeks_rare_class:
        return
    rows, unlabelled, held_out = found.unlabelled, [f"Every {found.noun} has a label."], []
    if len(rows):
        flagged = (found.target.predicted(found.estimates[rows]) == found.target.rare).sum()
        unlabelled = [f"The model flags {flagged:,} of the {len(rows):,} unlabelled {found.noun}s."]
        unlabelled += [found.examples(found.likeliest(rows), without="Label")]
    if len(found.rows):
        held_out = [found.heading("Held out", 3), f"Among {found.judged_in_words}, with their true label."]
        held_out += [found.examples(found.likeliest(found.rows), without="Prediction")]
    yield found.heading(f"The {found.noun}s likeliest to have {found.sought()}")
    yield found.side_by_side([found.heading("Without a label", 3), *unlabelled], held_out)
