"""An open table: named columns, and its rows as a stream of chunks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...system.wording import listing
from ..names import find_name
from ..spellings import Spelling, Spellings
from ..written import Written

ROW = "\0row"  # a column in every chunk: the row's number in its file, for messages


@dataclass
class Table:
    """`role` is what it holds, such as edges. `head` is its first rows, and `chunks` can be gone through once."""

    name: str
    role: str
    columns: list[str] = field(default_factory=list)
    head: pl.DataFrame = field(default_factory=pl.DataFrame)
    chunks: Iterator[pl.DataFrame] = field(default_factory=lambda: iter(()))
    separator: str = ""
    has_header: bool = True
    notes: list[str] = field(default_factory=list)
    spellings: Spellings = field(default_factory=Spellings)

    def spelling(self, column: str) -> Spelling:
        return self.spellings.of(column, self.name)

    def written(self, cells: pl.Series, rows: pl.Series | None = None) -> Written:
        """Cells that come from no file have no `rows`, and are counted from 1."""
        rows = pl.int_range(1, len(cells) + 1, eager=True) if rows is None else rows
        return Written(cells, rows, self.spelling(cells.name), self.separator)

    def find(self, wanted: object) -> str | None:
        """The column of that name, in any letter case, or with that number, counted from 1."""
        name = str(wanted).strip()
        numbered = self.columns[int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(self.columns) else None
        return find_name(name, self.columns) or numbered

    def column(self, wanted: object, flag: str) -> str:
        if found := self.find(wanted):
            return found
        raise MindGCNError(f"{self.name} has no column {wanted!r}. Give {flag} one of: {listing(self.columns, 20)}.")

    def refuse(self, wrong: np.ndarray | pl.Series, rows: pl.Series, problem: str | Callable[[int], str]) -> None:
        """Stop at the first of these rows that is wrong. The problem may be worded from that row's place."""
        if wrong.any():
            place = pl.Series(wrong).arg_true()[0]
            raise MindGCNError(
                f"{self.name}: row {rows[place]:,} {problem if isinstance(problem, str) else problem(place)}."
            )

    def whole(self, most_rows: int) -> pl.DataFrame | None:
        """All rows, or None if there are more than that. They stay in `chunks` either way."""
        seen: list[pl.DataFrame] = []
        while sum(map(len, seen)) <= most_rows and (chunk := next(self.chunks, None)) is not None:
            seen.append(chunk)
        self.chunks = chain(seen, self.chunks)
        return pl.concat(seen) if 0 < sum(map(len, seen)) <= most_rows else None


def find_in(tables: Sequence[Table], wanted: object) -> str | None:
    """The column in any of these tables. A number counts first in those without a header, which have no other names."""
    ordered = sorted(tables, key=lambda table: table.has_header and str(wanted).strip() not in table.columns)
    return next(filter(None, (table.find(wanted) for table in ordered)), None)


def counted(count: int, what: str) -> list[str]:
    """A note, unless there is nothing to count."""
    return [f"{what}: {count:,}."] if count else []
