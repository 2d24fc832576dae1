"""Where a trained model is right and wrong, as the report's panels read it, and the pieces that they are made of."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from markupsafe import Markup

from ..graph import Graph, Split
from ..runs.findings import Findings
from ..system.amounts import amount
from ..system.wording import listing
from ..tasks.examples.results import PART_NAMES
from ..tasks.labels import Labels
from ..tasks.sampling import at_most
from ..tasks.targets import Target
from .maps import Maps
from .palette import look
from .templating import macros
from .text import shortened

MOST_JUDGED = 200_000  # a share measured on this many is right to a fifth of a point
LISTED_ROWS, LONGEST_NAME = 10, 60

Row: TypeAlias = Mapping[str, str | list[int]]  # by the title of a column: text, or the numbers of some classes
Pieces: TypeAlias = Iterable[str]  # what a panel yields: `Markup`, or plain text for a paragraph


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """It serves any target, and a subclass can say more. It judges the test part, or else the validation part.

    Attributes:
        estimates: With `labels`, a row for each example of the graph.
        charts: Those that have been made, by the name of their file. `prefix` starts each of those names.
    """

    findings: Findings
    maps: Maps
    target: Target
    labels: Labels
    estimates: np.ndarray
    split: Split
    charts: dict[str, bytes] = field(default_factory=dict)
    prefix: str = ""

    @property
    def graph(self) -> Graph:
        return self.findings.graph

    @property
    def noun(self) -> str:
        return self.findings.task.examples.noun

    @property
    def column(self) -> str:
        """The name of what is predicted, or "" if it has none."""
        return shortened(self.labels.column, LONGEST_NAME)

    @property
    def part(self) -> str:
        return "test" if len(self.split.test) else "val"

    @cached_property
    def rows(self) -> np.ndarray:
        """The examples that the model is judged on."""
        return at_most(MOST_JUDGED, self.split.parts()[self.part])

    @cached_property
    def judged(self) -> tuple[np.ndarray, np.ndarray]:
        """Their estimates and their labels."""
        return self.estimates[self.rows], self.labels.values[self.rows]

    @property
    def judged_in_words(self) -> str:
        """Blank if there is nothing to judge."""
        size = len(self.split.parts()[self.part])
        return f"{self._share_judged(size)}the {size:,} {PART_NAMES[self.part]} {self.noun}s" if size else ""

    def _share_judged(self, size: int) -> str:
        return f"a random {MOST_JUDGED:,} of " if size > MOST_JUDGED else ""

    @cached_property
    def unlabelled(self) -> np.ndarray:
        """The examples that get a prediction and have no label."""
        return np.flatnonzero(self.findings.task.examples.answered(self.graph) & ~self.labels.known)

    def remarks(self) -> list[str]:
        """Sentences that help to read the scores."""
        return []

    def answers(self, rows: np.ndarray) -> Sequence[Row]:
        """For each of any examples: "Label", "Prediction", and last how sure that is."""
        columns = self.target.label_columns(self.labels.values[rows]) | self.target.columns(self.estimates[rows])
        texts = ([*map(amount if cells.dtype.kind == "f" else str, cells)] for cells in columns.values())
        return [dict(zip(map(str.capitalize, columns), row, strict=True)) for row in zip(*texts, strict=True)]

    def lines(self, rows: np.ndarray) -> list[list[str]]:
        """The `answers` in plain text."""
        texts = self.labels.class_texts

        def line(title: str, cell: str | list[int]) -> str:
            return f"{title}: {(cell if isinstance(cell, str) else listing([texts[at] for at in cell], 4)) or 'none'}"

        return [[*map(line, answer, answer.values())] for answer in self.answers(rows)]

    def class_name(self, number: int) -> str:
        return shortened(self.target.class_texts[number], LONGEST_NAME)

    # The pieces of a panel

    def heading(self, text: str, level: int = 2) -> Markup:
        return Markup("<h{0}>{1}</h{0}>").format(level, text)

    def chart(self, name: str, picture: bytes, caption: str = "") -> Markup:
        """It is also saved, as plots/<name>.png."""
        self.charts[self.prefix + name] = picture
        return self.html.picture(picture, name, caption)

    def table(self, rows: Sequence[Row], names: int = 1, stacks: bool = True) -> Markup:
        """The first `names` cells of a row are names. On a narrow screen, one that `stacks` has a card for each row."""
        return self.html.table(rows, names, "rows" * stacks)

    def examples(self, ranked: np.ndarray, without: str = "") -> Markup:
        """A table of the first few, with their `answers` apart from the one with that title."""
        rows, degrees = ranked[:LISTED_ROWS], self.graph.degrees if self.maps.shows_examples else None
        names = zip(*self.findings.task.examples.names(self.graph, rows, True).values(), strict=True)
        return self.table(
            [
                {self.noun.capitalize(): shortened(":".join(name), LONGEST_NAME)}
                | {shortened(title, 40): cell for title, cell in answer.items() if title != without}
                | ({} if degrees is None else {"Degree": f"{degrees[row]:,}"})
                for row, name, answer in zip(rows, names, self.answers(rows), strict=True)
            ]
        )

    def joined(self, pieces: Pieces) -> Markup:
        paragraph = Markup("<p>{}</p>")
        return Markup("\n").join(each if isinstance(each, Markup) else paragraph.format(each) for each in pieces)

    def side_by_side(self, *columns: Pieces) -> Markup:
        return self.html.side_by_side([joined for each in columns if (joined := self.joined(each))])

    def folded(self, title: str, pieces: Pieces) -> Markup:
        return Markup("<details><summary>{}</summary>{}</details>").format(title, self.joined(pieces))

    @cached_property
    def html(self) -> Any:
        """The macros of pieces.html."""
        return macros("pieces.html", look=look, class_name=self.class_name, column=self.column)
