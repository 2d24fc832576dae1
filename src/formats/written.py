"""A column as it is written, with all that its readers need to parse it or to say where it is unclear."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ..errors import MindGCNError
from .spellings import Spelling


class Written(NamedTuple):
    """`rows` has the number of each cell's row, and `separator` is that of their file, or ""."""

    cells: pl.Series
    rows: pl.Series
    spelling: Spelling
    separator: str = ""

    def error(self, where: np.ndarray | pl.Series, problem: str) -> MindGCNError:
        """About the first cell at which `where` is true."""
        place, spelling = pl.Series(where).arg_true()[0], self.spelling
        cell = f"{str(self.cells[place])[:40]!r} in row {self.rows[place]:,} of column {spelling.name!r}"
        return MindGCNError(f"{spelling.table}: {cell} {problem}.")

    def doubt(self, where: np.ndarray | pl.Series, problem: str, *words: str) -> MindGCNError:
        return self.error(where, f"{problem}. Give {self.spelling.flag(*words)}")
