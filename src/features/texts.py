"""The distinct values and the words of a column. A race prepares the same columns many times, and reads them once."""

import re
from collections import defaultdict
from functools import cached_property, lru_cache
from itertools import count

import numpy as np
from scipy import sparse

from ..graph import Graph
from .lookup import ALL, Rows, column_of, factorize

REMEMBERED_COLUMNS = 32
WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]+")  # Chinese has no spaces


class Texts:
    """`distinct` and `codes` are those of `factorize`."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values.copy()
        self.distinct, self.codes = factorize(values)

    @cached_property
    def words(self) -> tuple[list[str], sparse.csr_array]:
        """Every word, and a row for each distinct value that is true under its words."""
        number: dict[str, int] = defaultdict(count().__next__)
        places, ends = list[int](), [0]
        for text in self.distinct:
            places += map(number.__getitem__, WORD.findall(text))
            ends.append(len(places))
        parts = np.ones(len(places), bool), np.array(places, np.int32), np.array(ends, np.int32)
        table = sparse.csr_array(parts, (len(self.distinct), len(number)))
        table.sum_duplicates()
        return list(number), table


def texts_of(graph: Graph, name: str, rows: Rows = ALL) -> Texts:
    values = column_of(graph, name, rows)
    latest = _latest(name) if rows is ALL else []
    texts = next((known for known in latest if np.array_equal(known.values, values)), None) or Texts(values)
    latest[:] = [texts]
    return texts


@lru_cache(REMEMBERED_COLUMNS)
def _latest(name: str) -> list[Texts]:
    """Room for the last column that was read under this name."""
    return []
