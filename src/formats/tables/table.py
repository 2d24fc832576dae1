"""An open table: named columns, and its rows as a stream of chunks."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from ...errors import MindGCNError
from ...system.wording import listing

ROW = "\0row"  # a column in every chunk: the row's number in its file, for messages


@dataclass
class Table:
    """`head` is the first chunk. `chunks` starts with it too, and can be gone through once."""

    name: str
    columns: list[str]
    head: pl.DataFrame
    chunks: Iterator[pl.DataFrame]
    separator: str = ""
    notes: list[str] = field(default_factory=list)

    def find(self, wanted: object) -> str | None:
        """The column of that name, in any letter case, or with that number, counted from 1."""
        name = str(wanted).strip()
        alike = (column for column in self.columns if column.casefold() == name.casefold())
        numbered = self.columns[int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(self.columns) else None
        return name if name in self.columns else next(alike, numbered)

    def column(self, wanted: object, flag: str) -> str:
        if found := self.find(wanted):
            return found
        raise MindGCNError(f"{self.name} has no column {wanted!r}. Give {flag} one of: {listing(self.columns, 20)}.")
