"""Tables whose rows are pairs of a graph's nodes: those to score, and the edges of a split."""

from typing import Any

import numpy as np
import polars as pl

from ..errors import MindGCNError
from ..formats.damage import reading
from ..formats.parts import SPELLINGS
from ..formats.tables.cell_values import as_text
from ..formats.tables.ends import find_ends
from ..formats.tables.files import is_path, open_table
from ..formats.tables.ids import as_ids, check_exact, positions
from ..formats.tables.table import ROW, Table
from ..graph import Graph, Reading
from .from_table import part_columns
from .non_edges import has_edges

KIND_COLUMNS = ("source_kind", "target_kind")


def read_pairs(source: Any, graph: Graph) -> np.ndarray:
    """(P, 2) nodes, in the order of the rows. `source` is a path, a data frame, or a list of pairs of ids."""
    if isinstance(source, list | tuple):
        source = np.array(source, object)
    table = _opened(source, "pairs", graph)
    with reading(table.name, "a table of pairs"):
        return _nodes(table, pl.concat(table.chunks), table.columns, graph)


def read_edge_split(source: Any, graph: Graph, index: int) -> list[np.ndarray]:
    """The edges of each part, from a table of both ends and, for each split, a column of train, val and test."""
    table = _opened(source, "split", graph)
    with reading(table.name, "a split of edges"):
        cells = pl.concat(table.chunks)
        splits = part_columns(cells[table.columns])
        if not splits or len(table.columns) - len(splits) < 2:
            raise MindGCNError(f"{table.name} needs both ends of each edge, and a column that says train, val or test.")
        edges = _nodes(table, cells, [name for name in table.columns if name not in splits], graph)
    if index >= len(splits):
        raise MindGCNError(f"--split_index is {index}, but {table.name} has splits 0 to {len(splits) - 1}.")
    words = list(splits.values())[index]
    table.refuse(words.is_null().to_numpy(), cells[ROW], "says neither train, val nor test. Correct or empty that cell")
    table.refuse(~has_edges(graph.undirected, edges), cells[ROW], "is not an edge of the graph. List it in --edges too")
    pairs = np.sort(edges, axis=1) @ [graph.num_nodes, 1]
    parts = [(words == part).to_numpy() for part in SPELLINGS]
    for place, part in enumerate(parts[1:], 1):
        twice = part & np.isin(pairs, pairs[np.any(parts[:place], axis=0)])
        table.refuse(
            twice, cells[ROW], "is also in another part, perhaps in reverse. Put each pair of nodes in one part"
        )
    return [edges[part] for part in parts]


def _opened(source: Any, role: str, graph: Graph) -> Table:
    """A first row that names two nodes is a pair, and any other is the header."""
    table = open_table(source, role)
    if is_path(source) and table.has_header:
        known = pl.Series(graph.own_id_texts, dtype=pl.String)
        if (positions(pl.Series(table.columns, dtype=pl.String), known) >= 0).sum() >= 2:
            return open_table(source, role, may_have_header=False)
    return table


def _nodes(table: Table, cells: pl.DataFrame, columns: list[str], graph: Graph) -> np.ndarray:
    if len(others := [name for name in columns if name not in KIND_COLUMNS]) < 2:
        raise MindGCNError(f"{table.name} needs a column of ids for each end of a pair. Name them source and target.")
    known: list = [(graph.reading.source, graph.reading.target), ("source", "target")]
    try:
        ends = find_ends(table, Reading(), others, known, [pl.Series(graph.own_id_texts, dtype=pl.String)])
    except MindGCNError:
        raise MindGCNError(
            f"{table.name}: it is unclear which two columns hold ids. Name them source and target."
        ) from None
    for end in ends:
        check_exact(cells[end], f"Column {end!r} of {table.name}")
    ids = [as_ids(cells[end]) for end in ends]
    nodes = np.column_stack([positions(each, pl.Series(graph.id_texts, dtype=pl.String)) for each in ids])
    if graph.kinds is not None and (nodes < 0).all():  # the ids do not carry their kinds
        nodes = _of_kinds(table, cells, ids, graph)
    if (nodes < 0).any():
        row, end = np.argwhere(nodes < 0)[0].tolist()
        table.refuse(
            nodes.min(axis=1) < 0, cells[ROW], f"has {ids[end][row]!r}, which is no node of {graph.name}. Correct it"
        )
    table.refuse(nodes[:, 0] == nodes[:, 1], cells[ROW], "pairs a node with itself. Delete it")
    return nodes.astype(np.int32)


def _of_kinds(table: Table, cells: pl.DataFrame, ids: list[pl.Series], graph: Graph) -> np.ndarray:
    """The kinds come from columns of their own, or from the names of the ends, or from the one relation that fits."""
    assert graph.kinds is not None
    kinds, own = graph.kinds, pl.Series(graph.own_id_texts, dtype=pl.String)

    def among(kind: Any, wanted: pl.Series) -> np.ndarray:
        members = kinds.nodes(kind)
        return np.append(members, -1)[positions(wanted, own[members])]

    if set(KIND_COLUMNS) <= set(table.columns):
        stated = [as_text(cells[name]).to_numpy() for name in KIND_COLUMNS]
        found = [
            np.select([column == kind for kind in kinds.names], [among(kind, each) for kind in kinds.names], -1)
            for column, each in zip(stated, ids, strict=True)
        ]
        return np.column_stack(found)
    named = [[kind for kind in kinds.names if kind.casefold() in each.name.casefold()] for each in ids]
    if all(len(names) == 1 for names in named):
        options: Any = [(named[0][0], named[1][0])]
    else:
        options = dict.fromkeys((relation.source, relation.target) for relation in graph.relations)
    readings = [np.column_stack([among(start, ids[0]), among(end, ids[1])]) for start, end in options]
    fitting = [nodes for nodes in readings if (nodes >= 0).all()]
    if len(fitting) > 1 or not readings:
        raise MindGCNError(
            f"{table.name}: its ids fit several kinds of node. Add the columns {' and '.join(KIND_COLUMNS)}, "
            "or write each id as KIND:ID."
        )
    return max(readings, key=lambda nodes: (nodes >= 0).sum())
