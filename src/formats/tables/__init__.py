"""A graph from an edge table, a node table and a file of features."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from ...errors import MindGCNError
from ...graph import Graph, Matrix
from ...system.wording import listing
from ..damage import reading
from ..labels import encode_labels
from .cells import as_attribute, as_text
from .edges import EdgeList, build_adjacency, read_edges
from .features import in_node_order, is_feature_table, read_matrix
from .files import is_path, open_table
from .ids import as_row_numbers, positions
from .nodes import NodeRows, choose_ids, distinct_rows, numbered_ids, read_rows
from .table import ROW, Table

WIDE = 32  # from this many columns of numbers on, a node table's go to `Graph.features`


@dataclass
class Source:
    """What one file says about the nodes. `rows` holds the row for each of `ids`."""

    name: str
    ids: pl.Series
    rows: np.ndarray
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    labels: np.ndarray | None = None
    matrix: Matrix | None = None
    matrix_columns: tuple[str, ...] = ()


def read_tables(
    edges: Any,
    nodes: Any = None,
    *,
    label: str | None = None,
    id: str | None = None,
    features: Any = None,
    ignore: Sequence[str] = (),
    weight: str | None = None,
) -> Graph:
    """Each table is a path or a data frame. `edges` may also be an (E, 2) array, and `features` a matrix.

    The nodes are those of the node table, in its order, and then any others that the edges name.
    """
    if not isinstance(label, str | int | None):
        raise MindGCNError("With a table of edges, label names a column of the node table. Put the labels there.")
    if nodes is None and is_feature_table(features):
        nodes, features = features, None
    if nodes is None and (label is not None or id is not None or ignore):
        raise MindGCNError("--label, --id and --ignore name columns of the node table. Add --nodes FILE.")
    with reading(", ".join(str(path) for path in (edges, nodes, features) if is_path(path)) or "the data", "tables"):
        expected = [str(name) for name in (label, id, weight, *ignore) if name is not None]
        edge_table = open_table(edges, "edges", expected)
        node_table = None if nodes is None else open_table(nodes, "nodes", expected)
        feature_table = open_table(features, "features", expected) if is_feature_table(features) else None
        _check_ignored(ignore, [table for table in (node_table, feature_table, edge_table) if table])

        node_rows = None
        if node_table:
            label = None if label is None else node_table.column(label, "--label")
            id = None if id is None else node_table.column(id, "--id")
            aside = {label or "", *_present(ignore, node_table)}
            node_rows = read_rows(node_table, id=id, set_aside=aside, matrix_from=WIDE if features is None else np.inf)
            if is_path(edges) and _header_is_an_edge(edge_table, node_rows):
                edge_table = open_table(edges, "edges", may_have_header=False)
        edge_list = read_edges(edge_table, weight, node_rows.possible_ids if node_rows else [])

        sources = [_node_source(node_rows, edge_list.ids, label, ignore, told=id is not None)] if node_rows else []
        listed = sources[0].ids if sources else None
        if feature_table:
            sources.append(_feature_source(feature_table, sources[0].ids, id, [*ignore, *filter(None, [label])]))
        elif features is not None:
            sources.append(_matrix_source(features, listed, edge_list.ids))
        notes = [note for table in (edge_table, node_table, feature_table) if table for note in table.notes]
        return _assemble(edge_list, sources, _name(next(filter(is_path, (nodes, edges)), "graph")), notes)


def _name(file: Any) -> str:
    """The file's name, or its folder's where that says more."""
    path = Path(file).expanduser().absolute()
    stem = path.name.partition(".")[0]
    return (path.parent.name if stem.lower() in ("nodes", "edges") else stem) or "graph"


def _present(names: Sequence[str], table: Table) -> set[str]:
    return {column for name in names if (column := table.find(name))}


def _check_ignored(ignore: Sequence[str], tables: list[Table]) -> None:
    for name in ignore:
        if not any(table.find(name) for table in tables):
            tables[0].column(name, "--ignore")


def _header_is_an_edge(edges: Table, nodes: NodeRows) -> bool:
    return any(ids.is_in(edges.columns[:2]).sum() == 2 for ids in nodes.possible_ids)


def _node_source(rows: NodeRows, wanted: pl.Series, label: str | None, ignore: Sequence[str], *, told: bool) -> Source:
    ids = choose_ids(rows, wanted, told=told)
    if ids is None:
        ids = numbered_ids(rows, wanted, told=told)
    elif not told and len(rows.possible_ids) > 1:
        rows.table.notes.append(f"The ids are in column {ids.name}, which matches the edges.")
    source = _table_source(rows, ids, [*ignore, *filter(None, [label])])
    source.labels = None if label is None else as_text(rows.cells[label]).to_numpy()
    return source


def _feature_source(table: Table, node_ids: pl.Series, id: str | None, left_out: list[str]) -> Source:
    left_out = [name for name in left_out if not name.startswith("column_")]  # those count in the node table
    id = table.find(id) if id and not id.startswith("column_") else None
    rows = read_rows(table, id=id, set_aside=_present(left_out, table), matrix_from=1)
    ids = choose_ids(rows, node_ids, told=id is not None)
    return _table_source(rows, _by_position(table.name, len(rows.cells), node_ids) if ids is None else ids, left_out)


def _table_source(rows: NodeRows, ids: pl.Series, left_out: list[str]) -> Source:
    table, first = rows.table, distinct_rows(rows, ids)
    skipped = {ROW, ids.name, *_present(left_out, table)}
    return Source(
        table.name,
        ids[first],
        first,
        {cells.name: as_attribute(cells, rows.cells[ROW], table) for cells in rows.cells if cells.name not in skipped},
        matrix=rows.matrix.finish() if rows.matrix_columns else None,
        matrix_columns=tuple(rows.matrix_columns),
    )


def _matrix_source(features: Any, listed: pl.Series | None, edge_ids: pl.Series) -> Source:
    name = str(features) if is_path(features) else "the feature matrix"
    matrix, columns, ids = read_matrix(features)
    rows = matrix.shape[0]
    if ids is None:
        ids = as_row_numbers(edge_ids, rows) if listed is None else _by_position(name, rows, listed)
    if ids is None:
        raise MindGCNError(
            f"{name} has {rows:,} rows without ids, and the edges do not name nodes by row number. "
            "Add --nodes with one id per row, in the same order."
        )
    if not (positions(ids, edge_ids if listed is None else listed) >= 0).any():
        raise MindGCNError(
            f"{name} has ids such as {ids[0]!r}, and none is a node. Check that the files belong together."
        )
    return Source(name, ids, np.arange(rows), matrix=matrix, matrix_columns=columns)


def _by_position(name: str, rows: int, node_ids: pl.Series) -> pl.Series:
    if rows != len(node_ids):
        raise MindGCNError(
            f"{name} has {rows:,} rows for the {len(node_ids):,} nodes of the node table, and no ids that match. "
            "Give one row per node, in the same order."
        )
    return node_ids.alias(ROW)


def _assemble(edges: EdgeList, sources: list[Source], name: str, notes: list[str]) -> Graph:
    ids, node_of_id = edges.ids, np.arange(len(edges.ids))
    if sources:
        ids, node_of_id = _all_nodes(sources[0], edges.ids, notes)
    adjacency = build_adjacency(edges, node_of_id, len(ids))
    notes += _edge_notes(edges, adjacency)

    parts: dict[str, Any] = {"attributes": {}}
    for source in sources:
        row_of_node = np.full(len(ids), -1)
        node_of_row = np.arange(len(source.ids)) if source is sources[0] else positions(source.ids, ids)
        row_of_node[node_of_row[node_of_row >= 0]] = source.rows[node_of_row >= 0]
        if source is not sources[0]:
            notes += _counted((node_of_row < 0).sum(), f"Dropped rows of {source.name} that belong to no node")
            notes += _counted((row_of_node < 0).sum(), f"Nodes without a row in {source.name}")
        for column, values in source.columns.items():
            key = f"{column} (features)" if column in parts["attributes"] else column
            parts["attributes"][key] = in_node_order(values, row_of_node)
        if source.matrix is not None:
            parts |= {"features": in_node_order(source.matrix, row_of_node), "feature_names": source.matrix_columns}
        if source.labels is not None:
            parts["labels"], parts["class_names"] = encode_labels(in_node_order(source.labels, row_of_node))
            notes += _label_notes(source.labels, parts["labels"], parts["class_names"])
    return Graph(adjacency, ids.to_numpy(), name=name, notes=tuple(notes), **parts)


def _all_nodes(listed: Source, edge_ids: pl.Series, notes: list[str]) -> tuple[pl.Series, np.ndarray]:
    """The ids of all nodes, and the node for each id in the edges."""
    node_of_id = positions(edge_ids, listed.ids)
    lacking = np.flatnonzero(node_of_id < 0)
    node_of_id[lacking] = len(listed.ids) + np.arange(len(lacking))
    ids = pl.concat([listed.ids, edge_ids[lacking]], rechunk=True)
    if lacking.size:
        notes.append(
            f"Kept, without features or label, nodes that the edges name and {listed.name} lacks: "
            f"{len(lacking):,}, such as {edge_ids[int(lacking[0])]}."
        )
    if (respelled := (ids[node_of_id] != edge_ids).arg_true()).len():
        notes.append(
            f"Matched ids that the edges spell differently: {len(respelled):,}, "
            f"such as {edge_ids[respelled[0]]} for {ids[int(node_of_id[respelled[0]])]}."
        )
    alone = np.count_nonzero(np.bincount(node_of_id, minlength=len(ids)) == 0)
    notes += _counted(alone, "Nodes without edges")
    return ids, node_of_id


def _edge_notes(edges: EdgeList, adjacency: sparse.csr_array) -> list[str]:
    merged = "Repeated edges, counted once" if edges.weights is None else "Repeated edges, added up, or of weight 0"
    loops = np.count_nonzero(adjacency.diagonal())
    return _counted(len(edges.pairs) - adjacency.nnz, merged) + _counted(loops, "Self-loops")


def _label_notes(written: np.ndarray, labels: np.ndarray, class_names: tuple[str, ...]) -> list[str]:
    if labels.ndim == 2:
        return ["Some nodes have several labels, so the target is multi-label."]
    others = sorted(set(written.tolist()) - {"", *class_names})
    return [f"Labels read as blank, or as another spelling of a class: {listing(others)}."] if others else []


def _counted(count: int, what: str) -> list[str]:
    return [f"{what}: {count:,}."] if count else []
