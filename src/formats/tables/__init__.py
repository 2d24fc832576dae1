"""A graph from tables of edges, tables of nodes and a file of features."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...graph import Graph, Reading
from ..damage import reading as guarded
from ..names import PLAIN_ID_NAME, name_two_kinds
from ..options import COLUMN_ROLES, Options
from .assembly import assemble
from .edge_formats import EdgeTable, open_edges
from .edges import EdgeList, read_edges
from .ends import find_ends
from .features import is_feature_table, read_matrix
from .files import is_frame, is_path, open_table
from .identifying import NO_IDS, IdFinder
from .ids import positions
from .nodes import NodeSource, as_source, read_rows
from .stacking import stacked
from .table import Table

WIDE = 32  # from this many columns of numbers on, a node table's go to `Graph.features`


def read_tables(edges: Any, nodes: Any = None, options: Options | None = None) -> Graph:
    """Each table is a path or a data frame, and each argument may be a list of them. `edges` may also be an array.

    The nodes are those of the node tables, in their order, and then any others that the edges name.
    """
    options = options or Options()
    if options.labels is not None:
        raise MindGCNError("With a table of edges, label names a column of the node table. Put the labels there.")
    if nodes is None and is_feature_table(options.features):
        nodes, options = options.features, replace(options, features=None)
    stated = options.stated
    if nodes is None and (stated.label or stated.id or stated.numbers or stated.categories or stated.text):
        raise MindGCNError("--label, --id and the types of columns describe the node table. Add --nodes FILE.")
    edges, nodes = _several(edges), _several(nodes)
    paths = [source for source in (*nodes, *edges, options.features) if is_path(source)]
    with guarded(", ".join(map(str, paths)) or "the data", "tables"):
        return _read(edges, nodes, options, _name(next(filter(is_path, (*nodes, *edges)), "graph")))


def _read(edges: list, nodes: list, options: Options, name: str) -> Graph:
    stated, features = options.stated, options.features
    expected = _column_names(options, "label", "id", *COLUMN_ROLES)
    edge_names = _column_names(options, "source", "target", "weight")
    edge_tables = [open_edges(source, options, edge_names) for source in edges]
    node_tables = stacked([open_table(source, "nodes", expected) for source in nodes])
    feature_tables = [open_table(features, "features", expected)] if is_feature_table(features) else []
    reading = _column_roles(node_tables + feature_tables, [each.table for each in edge_tables], options)

    if stated.id is not None and not any(table.find(stated.id) for table in node_tables):
        node_tables[0].column(stated.id, "--id")
    matrix_from = WIDE if features is None else np.inf
    node_rows = [read_rows(table, reading, matrix_from=matrix_from) for table in node_tables]
    possible_ids = [ids for rows in node_rows for ids in rows.possible_ids]
    for place, each in enumerate(edge_tables):
        if is_path(edges[place]) and any(ids.is_in(each.table.columns[:2]).sum() == 2 for ids in possible_ids):
            edge_tables[place] = open_edges(edges[place], options, may_have_header=False)  # the header is an edge
    edge_list, reading = _edge_list(edge_tables, reading, options, possible_ids)

    finder = IdFinder(options, likely=tuple(filter(None, (reading.source, reading.target))))
    wanted = NO_IDS if edge_list.by_position else edge_list.ids
    sources = [as_source(rows, finder.of_nodes(rows, wanted), reading) for rows in node_rows]
    _check_joinable(sources, reading)
    listed = sources[0].ids if sources else None
    if edge_list.by_position:
        ids = finder.of_rows(edge_tables[0].table.name, len(edge_list.ids), listed, NO_IDS)
        edge_list = replace(edge_list, ids=ids)
    extras = []
    if feature_tables and listed is not None:
        rows = read_rows(feature_tables[0], _for_features(reading), matrix_from=1)
        extras.append(as_source(rows, finder.of_features(rows, listed), _for_features(reading)))
    elif features is not None:
        extras.append(_matrix_source(features, listed, edge_list, finder))

    id_column = next((source.id_column for source in sources if source.id_column), None)
    reading = replace(reading, id=id_column, rows_from=finder.rows_from)
    notes = [
        note for table in (*(each.table for each in edge_tables), *node_tables, *feature_tables) for note in table.notes
    ]
    return assemble(edge_list, sources, extras, reading, name=name, notes=notes, ask=options.like is None)


def _several(given: Any) -> list:
    """A list of pairs is one table of edges, and a list of paths or data frames is several."""

    def is_table(source: Any) -> bool:
        return is_path(source) or is_frame(source) or getattr(source, "ndim", 0) == 2

    is_list = isinstance(given, list | tuple) and len(given) > 0 and all(map(is_table, given))
    tables = list(given) if is_list else [] if given is None else [given]
    for path in filter(is_path, tables):
        _, has_kind, file = str(path).partition("=")
        if has_kind and not Path(path).exists() and Path(file).is_file():
            raise MindGCNError(f"{path} names a kind of node, and mindgcn cannot use several kinds yet.")
    return tables


def _name(file: Any) -> str:
    """The file's name, or its folder's where that says more."""
    path = Path(file).expanduser().absolute()
    stem = path.name.partition(".")[0]
    return (path.parent.name if stem.lower() in ("nodes", "edges") else stem) or "graph"


def _column_names(options: Options, *fields: str) -> list[str]:
    """The names that are stated or remembered, which help to find a table's header."""
    values = [getattr(reading, field) for reading in (options.stated, options.like or Reading()) for field in fields]
    return [name for value in values if value for name in ([value] if isinstance(value, str) else value)]


def _column_roles(of_nodes: list[Table], of_edges: list[Table], options: Options) -> Reading:
    def resolve(name: str, flag: str) -> str:
        tables = of_nodes + of_edges if flag == "--ignore" else of_nodes
        return next(filter(None, (table.find(name) for table in tables)), None) or tables[0].column(name, flag)

    named_edges = [table for table in of_edges if table.has_header or not of_nodes]
    reading = options.for_columns([column for table in of_nodes + named_edges for column in table.columns], resolve)
    has_label = any(reading.label in table.columns for table in of_nodes)
    return reading if has_label else replace(reading, label=None)


def _for_features(reading: Reading) -> Reading:
    """Columns that are named by their number count in the node table, and not in the table of features."""
    roles: dict[str, Any] = {
        role: tuple(name for name in getattr(reading, role) if not name.startswith("column_")) for role in COLUMN_ROLES
    }
    for role in ("id", "label"):
        name = getattr(reading, role) or ""
        roles[role] = None if not name or name.startswith("column_") or name.isdecimal() else name
    return replace(reading, **roles)


def _edge_list(tables: list[EdgeTable], reading: Reading, options: Options, node_ids: list) -> tuple[EdgeList, Reading]:
    like = options.like or Reading()
    ignored = reading.ignore
    weight = reading.weight or (like.weight if like.weight not in options.stated.ignore else None)
    known = [(like.source, like.target)]
    for place, each in enumerate(tables):
        if each.ends is None:
            table = each.table
            if weight and not reading.weight and not table.find(weight):
                raise MindGCNError(
                    f"{table.name} has no column {weight!r}, from which the model took the weights of its edges. "
                    "Add it, or name the column of weights with --weight."
                )
            column = table.column(weight, "--weight") if weight else None
            aside = {column, *(ignored if table.has_header or not node_ids else ())}
            ends = find_ends(table, reading, [name for name in table.columns if name not in aside], known, node_ids)
            tables[place] = replace(each, ends=ends, weight=column)
            known.insert(0, ends if table.has_header else (None, None))
    first = tables[0]
    if first.ends and first.is_list and (first.table.has_header or reading.source or reading.target):
        reading = replace(reading, source=first.ends[0], target=first.ends[1])
    reading = replace(
        reading, weight=first.weight if first.is_list else None, one_kind=reading.one_kind or like.one_kind
    )
    return read_edges(tables, one_kind=reading.one_kind), reading


def _check_joinable(sources: list[NodeSource], reading: Reading) -> None:
    """Node tables with different columns describe the same nodes."""
    named = [source for source in sources if source.id_column and not PLAIN_ID_NAME.fullmatch(source.id_column)]
    for first, second in pairwise(named):
        if not reading.one_kind and name_two_kinds(str(first.id_column), str(second.id_column)):
            raise MindGCNError(
                f"{first.name} and {second.name} seem to hold two kinds of node, {first.id_column} and "
                f"{second.id_column}, and mindgcn cannot use several kinds yet. If they are one kind, give --one_kind."
            )
    if len(labelled := [source.name for source in sources if source.labels is not None]) > 1:
        raise MindGCNError(
            f"Both {labelled[0]} and {labelled[1]} have {reading.label!r}, and their other columns differ. "
            "Name the columns alike if the tables hold different nodes, or else keep the labels in one."
        )


def _matrix_source(features: Any, listed: pl.Series | None, edges: EdgeList, finder: IdFinder) -> NodeSource:
    name = str(features) if is_path(features) else "the feature matrix"
    matrix, columns, ids = read_matrix(features)
    rows = matrix.shape[0]
    if ids is None:
        ids = finder.of_rows(name, rows, listed, edges.ids)
    wanted = edges.ids if listed is None else listed
    if len(wanted) and not (positions(ids, wanted) >= 0).any():
        raise MindGCNError(
            f"{name} has ids such as {ids[0]!r}, and none is a node. Check that the files belong together."
        )
    return NodeSource(name, ids, np.arange(rows), matrices=[(matrix, columns)])
