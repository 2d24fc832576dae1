"""A square Matrix Market file: edges and weights, with no features or labels."""

import re
from io import BytesIO
from pathlib import Path

from scipy.io import mminfo, mmread

from ..graph import Graph
from . import limits
from .arrays import adjacency_from_edges, graph_from_arrays
from .text import read_text


def read(path: Path) -> Graph:
    # SciPy's parser crashes on a zero byte or an unfinished last line, and reads 1,5 as 1.
    content = re.sub(r"(?m)^[ \t\r]*(%(?!%Matrix).*)?\n", "", read_text(path) + "\n").encode()
    if stray := re.compile(rb"[^-+.eE\d\s]").search(content, content.find(b"\n")):
        line = content[content.rfind(b"\n", 0, stray.start()) + 1 : content.find(b"\n", stray.start())]
        raise ValueError(f"the line {line[:60].decode(errors='replace')!r} is not plain numbers between spaces")
    rows, columns, entries, layout, field, _ = mminfo(BytesIO(content))
    if entries > len(content):
        raise ValueError(f"it declares {entries:,} entries, which is more than it holds")
    if rows != columns or field == "complex":
        raise ValueError(f"its matrix is {rows} by {columns} and {field}, and an adjacency is square and real")
    limits.check_nodes(path, rows, entries)
    matrix = mmread(BytesIO(content))
    if layout == "coordinate":
        matrix = adjacency_from_edges(matrix.row, matrix.col, rows, None if field == "pattern" else matrix.data)
    ids = map(str, range(1, rows + 1))  # the format counts from 1
    return graph_from_arrays(path.stem, matrix, ids=ids, made_up_ids=("",))
