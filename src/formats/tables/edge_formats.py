"""Edges that come as an adjacency matrix, an index with a column per edge, or a list of each node's neighbours."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from ...errors import MindGCNError
from ..arrays import as_csr
from ..damage import reading
from ..keys import Keyed, is_frame, is_path
from ..names import INDEX_NAME, is_plain_end
from ..options import Options
from .cell_values import as_text
from .delimited import text_blocks
from .ends import Ends, may_hold_ids
from .files import open_table
from .ids import as_ids, positions
from .table import ROW, Table

# Two rows with up to this many columns may be two edges with their details, or an index.
COLUMNS_OF_A_FILE, COLUMNS_OF_AN_ARRAY = 8, 3
COLUMNS_OF_A_LIST = 20  # a square table with more is an adjacency matrix


@dataclass(frozen=True)
class EdgeSource:
    """A table with one row per edge.

    Attributes:
        others: Its columns that have none of those roles, and are not ignored.
        given: Where it comes from, with the key that the user gave it.
        is_list: Whether it was given so. If not, its `ends` and `weight` are known from the start.
        nodes: Ids that count as nodes even without an edge.
        by_position: Whether its ids are only the positions of the rows of a matrix.
    """

    table: Table
    ends: Ends | None = None
    weight: str | None = None
    time: str | None = None
    relation: str | None = None
    others: tuple[str, ...] = ()
    given: Keyed = field(default=Keyed((), None))
    is_list: bool = True
    nodes: pl.Series = field(default_factory=lambda: pl.Series([], dtype=pl.String))
    by_position: bool = False

    @property
    def header(self) -> Ends | None:
        """The names of the two ends, if the user gave them any."""
        return self.ends if self.is_list and self.table.has_header else None


def open_edges(
    source: Any, options: Options, expected: Collection[str] = (), *, may_have_header: bool = True
) -> EdgeSource:
    stated = options.stated
    names_columns = stated.source or stated.target or stated.weight or stated.relation or stated.edge_time
    form = "list" if stated.edge_format == "auto" and names_columns else stated.edge_format
    remembered = options.remembered.edge_format
    name = str(source) if is_path(source) else "the table of edges"
    if is_path(source):
        path = Path(source).expanduser()
        if form == "adjlist" or (form == "auto" and ".adjlist" in path.suffixes):
            return _from_neighbours(path)
        if path.suffix.lower() == ".npy":
            with reading(name, "an array"):
                source = np.load(path)
    elif form == "adjlist":
        raise MindGCNError("--edge_format adjlist describes a text file. Give its path.")
    if sparse.issparse(source):
        return _from_matrix(name, source, None)
    if not is_path(source) and not is_frame(source):
        array = np.asarray(source)
        if array.ndim == 2 and len(array) == 2 and form in ("auto", "index"):
            form = (
                _form_of_two_rows(array, name, remembered, is_array=hasattr(source, "shape"))
                if form == "auto"
                else form
            )
            array, form = array.T if form == "index" else array, "list"
        source = array

    table = open_table(source, "edges", expected, may_have_header=may_have_header, may_be_empty=True)
    table.name = name
    if form == "index" and is_path(source) and len(table.head) == 1:
        table = open_table(source, "edges", may_have_header=False)
    if form in ("auto", "matrix") and (matrix := _as_matrix(table, stated=form == "matrix")):
        return matrix
    if form in ("auto", "index") and (index := _as_index(table, form, remembered)):
        return index
    if form in ("matrix", "index"):
        needs = "a number for each pair of nodes" if form == "matrix" else "two rows"
        raise MindGCNError(f"{name} does not fit --edge_format {form}, which needs {needs}. Check the file.")
    if form == "auto" and is_path(source) and _is_ragged(table):
        if remembered == "adjlist":
            return _from_neighbours(Path(source).expanduser())
        raise MindGCNError(
            f"{name} has rows of different lengths. Give --edge_format adjlist if each is a node and its neighbours, "
            "or --source 1 --target 2 if each is one edge."
        )
    return EdgeSource(table)


def _form_of_two_rows(rows: np.ndarray, name: str, remembered: str, *, is_array: bool) -> str:
    width = rows.shape[1]
    if width == 2 and (not is_array or rows[0, 1] == rows[1, 0]):  # a list of pairs, or the same either way
        return "list"
    if not all(may_hold_ids(pl.Series(row[:1000].astype(str))) for row in rows):
        return "list"
    return _chosen(name, remembered) if 2 <= width <= COLUMNS_OF_AN_ARRAY else "index"


def _chosen(name: str, remembered: str) -> str:
    if remembered in ("list", "index"):
        return remembered
    raise MindGCNError(
        f"{name} has two rows, which may be two edges, or the starts and the ends of all edges. "
        "Give --edge_format list for an edge in each row, or --edge_format index for one in each column."
    )


def _is_ragged(table: Table) -> bool:
    if table.has_header or len(table.columns) < 3:
        return False
    third = table.head[table.columns[2]].head(1000)
    return third.has_nulls() and may_hold_ids(third)


def _edge_table(name: str, edges: pl.DataFrame, **fields: Any) -> EdgeSource:
    table = Table(name, "edges", [column for column in edges.columns if column != ROW], edges, iter([edges]))
    return EdgeSource(table, ("source", "target"), is_list=False, **fields)


def _as_index(table: Table, form: str, remembered: str) -> EdgeSource | None:
    columns = [name for name in table.columns if not INDEX_NAME.fullmatch(name)]
    if form == "index" and len(columns) == 2 and len(table.head) > 2 and not table.has_header:
        return EdgeSource(table)  # a very long index is turned as it is read
    is_named = table.has_header and not all(name.isdecimal() for name in columns)
    if (form == "auto" and (is_named or len(columns) < 3)) or (cells := table.whole(2)) is None or len(cells) < 2:
        return None
    ends = cells[columns].transpose(column_names=["source", "target"])
    if form == "auto" and not all(may_hold_ids(end) and not end.has_nulls() for end in ends):
        return None
    is_narrow = form == "auto" and len(columns) <= COLUMNS_OF_A_FILE
    if is_narrow and (not all(map(may_hold_ids, cells[columns])) or _chosen(table.name, remembered) == "list"):
        return None
    return _edge_table(table.name, ends.with_row_index(ROW, 1))


def _as_matrix(table: Table, *, stated: bool) -> EdgeSource | None:
    """The names of the nodes may stand above the columns, and also before the rows."""
    width = len(table.columns)
    if not stated and (width < 3 or (width <= COLUMNS_OF_A_LIST and any(map(is_plain_end, table.columns)))):
        return None
    if (cells := table.whole(width + 1)) is None:
        return None
    cells, top = cells[table.columns], pl.Series(table.columns) if table.has_header else None
    if top is None:
        first_row = pl.Series([as_text(column.head(1))[0] for column in cells])
        may_be_names = first_row[0] == "" if len(cells) == width else len(cells) > width and (stated or width > 4)
        if may_be_names and first_row.is_unique().all():
            cells, top = cells[1:], first_row
    names = None if top is None else as_ids(top)
    has_row_names = top is not None and len(cells) == width - 1
    if top is not None and has_row_names:
        names, row_names, cells = as_ids(top[1:]), as_ids(cells[:, 0]), cells[:, 1:]
        if names.sort().equals(row_names.sort()):
            cells = cells[positions(names, row_names)]
        elif _only_count(names) and row_names.is_unique().all() and (stated or width > 4):
            names = row_names
        else:
            return None
    if len(cells) != cells.width:
        return None
    text = pl.col(pl.String).str.strip_chars().str.to_lowercase().str.replace(",", ".")
    cells = cells.with_columns(text.replace({"": None, "true": "1", "false": "0"}))
    numbers = cells.cast(pl.Float32, strict=False)
    if numbers.null_count().to_numpy().sum() > cells.null_count().to_numpy().sum():
        return None
    matrix = numbers.fill_null(0).to_numpy()
    is_plain = np.isin(matrix, (0, 1)).all() or (
        width > 4 and (not matrix.diagonal().any() or (matrix == matrix.T).all())
    )
    if not (stated or has_row_names or is_plain or width > COLUMNS_OF_A_LIST):
        return None
    return _from_matrix(table.name, matrix, names if has_row_names or not _only_count(names) else None)


def _only_count(names: pl.Series | None) -> bool:
    """Whether columns bear no names but those that pandas and R make up: 0, 1, 2 or V1, V2, V3."""
    listed = [] if names is None else names.to_list()
    return listed in ([str(place) for place in range(len(listed))], [f"V{place + 1}" for place in range(len(listed))])


def _from_matrix(name: str, matrix: Any, names: pl.Series | None) -> EdgeSource:
    if matrix.shape[0] != matrix.shape[1]:
        raise MindGCNError(f"{name} has the shape {matrix.shape}. An adjacency needs a row and a column for each node.")
    entries = as_csr(matrix).tocoo()
    ids = pl.int_range(matrix.shape[0], eager=True) if names is None else names
    edges = {ROW: entries.row + 1, "source": ids[entries.row], "target": ids[entries.col], "weight": entries.data}
    weight = "weight" if (entries.data != 1).any() else None
    frame = pl.DataFrame(edges).drop([] if weight else ["weight"])
    return _edge_table(name, frame, weight=weight, nodes=ids.cast(pl.String), by_position=names is None)


def _from_neighbours(path: Path) -> EdgeSource:
    """Each line is a node and then its neighbours, as networkx writes an adjacency list."""
    with reading(path, "an adjacency list"):
        lines = pl.Series(
            [line for block in text_blocks(path, str(path)) for line in block.splitlines()], dtype=pl.String
        )
    words = lines.str.replace(r"(^|\s)#.*", "").str.replace(r"^(\S+):(\s|$)", "$1 ").str.extract_all(r"[^\s,;]+")
    rows = pl.DataFrame({"source": words.list.first(), "target": words.list.slice(1)}).with_row_index(ROW, 1)
    edges = rows.explode("target").drop_nulls("target")
    return _edge_table(str(path), edges, nodes=rows["source"].drop_nulls())
