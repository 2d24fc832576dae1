"""The distinct values and the words of a column. A race prepares the same columns many times, and reads them once."""

import re
from collections import defaultdict
from functools import cached_property
from itertools import count
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from ..graph import Graph
from .lookup import ALL, Rows, column_of, factorize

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


_read: WeakKeyDictionary[Graph, dict[str, Texts]] = WeakKeyDictionary()


def texts_of(graph: Graph, name: str, rows: Rows = ALL) -> Texts:
    """A whole column is remembered for as long as its graph lives, and serves the copies of that graph too."""
    values = column_of(graph, name, rows)
    if rows is not ALL:
        return Texts(values)
    known = (columns[name] for columns in list(_read.values()) if name in columns)
    texts = next((each for each in known if np.array_equal(each.values, values)), None) or Texts(values)
    _read.setdefault(graph, {})[name] = texts
    return texts
