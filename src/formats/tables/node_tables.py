"""The tables and features of one kind of node: read first, and matched to the edges once those are known."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...graph import Reading
from ..keys import is_path
from ..names import PLAIN_ID_NAME, name_two_kinds
from ..options import COLUMN_ROLES, SINGLE_ROLES, Options, one_or_several
from .edges import EdgeList
from .features import is_feature_table, read_matrix
from .files import open_table
from .identifying import NO_IDS, IdFinder
from .ids import positions
from .kind_words import as_column_names
from .node_assembly import Nodes, assemble
from .node_rows import NodeRows, NodeSource, as_source, read_rows
from .stacking import check_same_nodes, stacked
from .table import Table, find_in

WIDE = 32  # from this many columns of numbers on, a node table's go to `Graph.features`


class NodeTables:
    """Use it in this order: open the tables, `read` them, and take their `nodes`."""

    def __init__(self, nodes: list, features: Any, options: Options, kinds: Sequence[str] = ()) -> None:
        if not nodes and is_feature_table(features):
            nodes, features = [features], None
        expected = [*options.names_in(*SINGLE_ROLES, *COLUMN_ROLES), *as_column_names(kinds)]
        self.tables = stacked([open_table(source, "nodes", expected) for source in nodes])
        self.features = features
        self.feature_tables = [open_table(features, "features", expected)] if is_feature_table(features) else []
        self.options, self.reading = options, options.stated
        self.rows: list[NodeRows] = []

    @property
    def possible_ids(self) -> list[pl.Series]:
        return [ids for rows in self.rows for ids in rows.possible_ids]

    def find(self, column: str) -> str | None:
        return find_in(self.tables + self.feature_tables, column)

    def read(self, options: Options, edge_tables: list[Table]) -> None:
        """`edge_tables` hold further columns that may be ignored."""
        stated = options.stated
        self.options, self.reading = options, self._column_roles(options, edge_tables)
        for table in self.tables + self.feature_tables:
            table.spellings = options.spellings
        if stated.id is not None and not any(table.find(stated.id) for table in self.tables):
            self.tables[0].column(stated.id, "--id")
        matrix_from = WIDE if self.features is None else np.inf
        self.rows = [read_rows(table, self.reading, matrix_from=matrix_from) for table in self.tables]

    def nodes(self, edges: EdgeList, reading: Reading, name: str, likely_ids: tuple[str, ...]) -> Nodes:
        """The nodes of the tables in their order, and then any others that the edges name."""
        finder = IdFinder(self.options, likely=likely_ids)
        wanted = NO_IDS if edges.by_position else edges.ids
        sources = [as_source(rows, finder.of_nodes(rows, wanted), reading) for rows in self.rows]
        _check_joinable(sources, reading)
        check_same_nodes(self.tables, sources)
        listed = sources[0].ids if sources else None
        if edges.by_position:
            edges = replace(edges, ids=finder.of_rows(edges.tables[0].table.name, len(edges.ids), listed, NO_IDS))
        extras = []
        if self.feature_tables and listed is not None:
            own = _for_features(reading, self.tables)
            rows = read_rows(self.feature_tables[0], own, matrix_from=1)
            extras.append(as_source(rows, finder.of_features(rows, listed), own))
        elif self.features is not None:
            extras.append(_matrix_source(self.features, listed, edges, finder))

        id_column = next((source.id_column for source in sources if source.id_column), None)
        reading = replace(reading, id=id_column, rows_from=finder.rows_from)
        return assemble(edges, sources, extras, reading, self.options, name)

    def _column_roles(self, options: Options, of_edges: list[Table]) -> Reading:
        of_nodes = self.tables + self.feature_tables

        def resolve(name: str, flag: str) -> str:
            first = self.tables if flag == "--label" else of_nodes
            tables = of_nodes + of_edges if flag == "--ignore" else of_nodes
            return find_in(first, name) or find_in(tables, name) or tables[0].column(name, flag)

        named_edges = [table for table in of_edges if table.has_header or not of_nodes]
        reading = options.for_columns([column for table in of_nodes + named_edges for column in table.columns], resolve)
        # A remembered name may have matched a column of the edges.
        label = reading.label if isinstance(reading.label, tuple) or self.find(reading.label or "") else None
        time = reading.time if self.find(reading.time or "") else None
        return replace(reading, label=label, time=time)


def _for_features(reading: Reading, node_tables: list[Table]) -> Reading:
    """Where neither has a header, a column's number counts in the node table, and not in the table of features."""
    taken = {name for table in node_tables if not table.has_header for name in table.columns}
    roles: dict[str, Any] = {
        role: tuple(name for name in getattr(reading, role) if name not in taken) for role in COLUMN_ROLES
    }
    for role in SINGLE_ROLES:
        roles[role] = one_or_several([name for name in reading.names(role) if not (name in taken or name.isdecimal())])
    return replace(reading, **roles)


def _check_joinable(sources: list[NodeSource], reading: Reading) -> None:
    """Node tables with different columns describe the same nodes."""
    named = [source for source in sources if source.id_column and not PLAIN_ID_NAME.fullmatch(source.id_column)]
    for first, second in pairwise(named):
        if not reading.one_kind and name_two_kinds(str(first.id_column), str(second.id_column)):
            raise MindGCNError(
                f"{first.name} and {second.name} seem to hold two kinds of node, {first.id_column} and "
                f"{second.id_column}. Give each as --nodes KIND=FILE, or give --one_kind if they are one kind."
            )
    for label in reading.names("label"):
        if len(labelled := [source.name for source in sources if label in source.labels]) > 1:
            raise MindGCNError(
                f"Both {labelled[0]} and {labelled[1]} have {label!r}, and their other columns differ. "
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
