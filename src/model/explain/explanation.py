"""The reasons for one node's prediction, as text and as a picture."""

from typing import Any

from ...report.text import text_table
from .effects import Effects
from .illustrated import Illustrated

MOST_LISTED = 8


class Explanation(Effects, Illustrated):
    """Print it, display it in a notebook, or save its picture."""

    def __repr__(self) -> str:
        neighbours, features, rule = (_strongest(self.neighbours), _strongest(self.features), self.explained.rule)
        notes = [self.explained.key]
        if self.sampled:
            notes.append("The node reaches so many others that those beyond its neighbours were sampled.")
        if self.fixed_features and neighbours:
            notes.append("A neighbour's effect leaves out what it adds to the features that come from the edges.")
        parts = [
            "\n".join(f"{_one_line(sentence)}." for sentence in (self.headline, rule) if sentence),
            self._table((f"Neighbour ({len(neighbours)} of {self.degree:,})", "prediction", "label"), neighbours)
            or f"{self.no_neighbours}.",
            self._table(("Feature", "this node"), features) or "No feature moves this prediction.",
        ]
        return "\n\n".join([*parts, "\n".join(notes)])

    def png(self) -> bytes:
        from .node_picture import neighbourhood_picture

        return neighbourhood_picture(self)

    def _table(self, titles: tuple[str, ...], reasons: list) -> str:
        if not reasons:
            return ""
        explained, rows = self.explained, [(titles[0], "effect", "without", *titles[1:])]
        form = explained.effect_form(max(abs(reason.effect) for reason in reasons))
        for name, effect, without, *rest in reasons:
            cells = (name, form.format(effect), explained.result_text(without), *map(explained.text, rest))
            rows.append(tuple(map(_one_line, cells)))
        columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
        return text_table(list(zip(*columns, strict=True)), flush_right=(1, 2))


def _strongest(reasons: tuple) -> list:
    """The MOST_LISTED with the largest effects in either direction, in their given order."""
    chosen = sorted(reasons, key=lambda reason: -abs(reason.effect))[:MOST_LISTED]
    return [reason for reason in reasons if reason in chosen]


def _one_line(value: Any) -> str:
    return "".join(character if character.isprintable() else " " for character in str(value))
