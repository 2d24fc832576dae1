"""The reasons for a pair's score, as text and as a picture."""

from ...report.text import shortened, text_table
from .illustrated import Illustrated
from .pair_effects import PairEffects

LONGEST_ID = 40


class PairExplanation(PairEffects, Illustrated):
    """Print it, display it in a notebook, or save its picture."""

    @property
    def headline(self) -> str:
        start, end = (shortened(str(end), LONGEST_ID) for end in self.ends)
        linked = ", apart from the edge that they have" if self.is_linked else ""
        return f"Nodes {start} and {end}: score {self.score:.2f}{linked}"

    @property
    def summary(self) -> str:
        if self.shared:
            between = f"share {self.shared:,}"
        else:
            path = f"They are {self.distance} steps apart" if self.distance else "No short path joins them"
            between = f"share none. {path}"
        alike = "" if self.feature_cosine is None else f" Their features have a cosine of {self.feature_cosine:.2f}."
        return f"They have {self.degrees[0]:,} and {self.degrees[1]:,} neighbours, and {between}.{alike}"

    def __repr__(self) -> str:
        parts = [f"{self.headline}.\n{self.summary}"]
        if self.neighbours:
            rows = [(f"Shared neighbour ({len(self.neighbours)} of {self.shared:,})", "effect", "without", "degree")]
            rows += [
                (shortened(str(node), LONGEST_ID), f"{effect:+6.2f}", f"{without:7.2f}", f"{degree:6,}")
                for node, effect, without, degree in self.neighbours
            ]
            parts += [
                text_table(rows),
                "effect: how much it adds to the score. without: the score without its two edges.",
            ]
        return "\n\n".join(parts)

    def png(self) -> bytes:
        from .pair_picture import pair_picture

        return pair_picture(self, self.headline, self.summary)
