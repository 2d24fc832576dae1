"""Tables of many small graphs, each of which numbers its nodes from the start."""

import polars as pl

from ...errors import MindGCNError
from ..names import INDEX_NAME
from .ids import as_ids, positions
from .node_rows import NEARLY_ALL, NodeRows
from .table import ROW

MOST_COLUMNS = 50  # of a wider table, only the first are searched


def check_one_graph(rows: NodeRows, wanted: pl.Series, otherwise: str) -> None:
    """Stop if the ids in the edges tell a node only together with a column that says which graph it is in.

    `otherwise` is the way out if it is one graph after all.
    """
    count = len(rows.cells)
    if not 1 < len(wanted) < NEARLY_ALL * count:
        return
    columns = [
        each for each in rows.cells.drop(ROW)[:, :MOST_COLUMNS] if not each.dtype.is_nested() and not each.has_nulls()
    ]
    distinct = {each.name: each.n_unique() for each in columns}
    for ids in columns:
        may_be_ids = distinct[ids.name] / 2 <= len(wanted) <= distinct[ids.name] < count
        if not may_be_ids or (positions(wanted, as_ids(ids.unique())) < 0).any():
            continue
        for graphs in columns:
            may_be_graphs = not INDEX_NAME.fullmatch(graphs.name) and graphs.is_unique().sum() < count / 10
            if may_be_graphs and pl.DataFrame({"a": graphs, "b": ids}).n_unique() == count:
                raise MindGCNError(
                    f"{rows.table.name}: the ids in {ids.name!r}, which the edges use, start again in each "
                    f"{graphs.name!r}. Give each node an id that no other has, such as {graphs[0]}-{ids[0]}, in a "
                    f"column of this table and in the edges.{otherwise}"
                )
