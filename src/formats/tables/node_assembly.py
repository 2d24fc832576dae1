"""Puts together what each file says about the nodes of one kind."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from ...errors import MindGCNError
from ...graph import Matrix, Reading, Split
from ..arrays import as_csr
from ..label_columns import Encoder, encode_each
from ..labels import EncodedLabels, encode_labels
from ..options import Options
from ..parts import take_splits
from .edges import EdgeList
from .features import in_node_order
from .ids import in_type, positions
from .node_rows import NodeSource
from .table import ROW, Table, counted
from .times import Times


@dataclass(frozen=True)
class Nodes:
    """Those of one kind. `node_of_id` is the node for each id in the edges, and `table` the first that lists them."""

    ids: np.ndarray
    node_of_id: np.ndarray
    attributes: dict[str, np.ndarray]
    splits: tuple[Split, ...]
    notes: tuple[str, ...]
    reading: Reading
    table: Table | None = None
    features: Matrix | None = None
    feature_names: tuple[str, ...] = ()
    labels: EncodedLabels | None = None
    times: Times | None = None
    has_made_up_ids: bool = False


def assemble(
    edges: EdgeList, tables: list[NodeSource], extras: list[NodeSource], reading: Reading, options: Options, name: str
) -> Nodes:
    """Every row of `tables` is a node. `extras` add features, and bring nodes only where there is no table."""
    sources = tables + extras
    notes = [note for source in sources if source.table for note in source.table.notes]
    ids, node_of_id = edges.ids, np.arange(len(edges.ids))
    if sources:
        ids, node_of_id = _all_nodes(tables or extras, edges.ids, notes)
    if not len(ids):
        raise MindGCNError(f"{name}: the table of edges has no rows, and no nodes are listed. Add --nodes FILE.")

    fields: dict[str, Any] = {"reading": reading, "table": tables[0].table if tables else None}
    fields["has_made_up_ids"] = all(each.ids.name == ROW for each in tables or extras) if sources else edges.by_position
    attributes: dict[str, np.ndarray] = {}
    matrices = []
    encoders: dict[str, Encoder] = {}
    for source in sources:
        row_of_node = np.full(len(ids), -1)
        node_of_row = np.arange(len(source.ids)) if source is sources[0] else positions(source.ids, ids)
        row_of_node[node_of_row[node_of_row >= 0]] = source.rows[node_of_row >= 0]
        if source is not sources[0]:
            notes += counted((node_of_row < 0).sum(), f"Dropped rows of {source.name} that belong to no node")
            notes += counted((row_of_node < 0).sum(), f"Nodes without a row in {source.name}")
        for column, values in source.columns.items():
            attributes[f"{column} (features)" if column in attributes else column] = in_node_order(values, row_of_node)
        matrices += [(in_node_order(matrix, row_of_node), names) for matrix, names in source.matrices]
        for label, values in source.labels.items():
            origin = source.origin and source.origin._replace(rows=source.origin.rows[row_of_node])
            cells, where = in_node_order(values, row_of_node), f"{source.name}: column {label!r}"
            encoders.setdefault(label, partial(encode_labels, cells, where, origin=origin, spellings=options.spellings))
        if source.times is not None and "times" not in fields:
            fields["times"] = source.times._replace(values=in_node_order(source.times.values, row_of_node))
    if labels := encode_each(encoders, len(ids), reading, options):
        fields |= {"labels": labels, "reading": labels.reading}
        notes += labels.notes
    if matrices:
        fields["features"], fields["feature_names"] = _joined_with_names(matrices)
    where = sources[0].name if sources else name
    attributes, splits, split_notes = take_splits(attributes, reading, where, ask=options.like is None)
    id_type = next((source.id_type for source in sources[:1] if source.id_type is not None), edges.id_type)
    return Nodes(in_type(ids, id_type), node_of_id, attributes, splits, (*notes, *split_notes), **fields)


def _all_nodes(sources: list[NodeSource], edge_ids: pl.Series, notes: list[str]) -> tuple[pl.Series, np.ndarray]:
    """The ids of all nodes, and the node for each id in the edges."""
    listed = sources[0].ids
    for source in sources[1:]:
        listed = pl.concat([listed, source.ids.filter(positions(source.ids, listed) < 0)])
    node_of_id = positions(edge_ids, listed)
    lacking = np.flatnonzero(node_of_id < 0)
    node_of_id[lacking] = len(listed) + np.arange(len(lacking))
    ids = pl.concat([listed, edge_ids[lacking]], rechunk=True)
    if lacking.size:
        notes.append(
            f"Kept, without features or label, nodes that the edges name and {sources[0].name} lacks: "
            f"{len(lacking):,}, such as {edge_ids[int(lacking[0])]}."
        )
    if (respelled := (ids[node_of_id] != edge_ids).arg_true()).len():
        notes.append(
            f"Matched ids that the edges spell differently: {len(respelled):,}, "
            f"such as {edge_ids[respelled[0]]} for {ids[int(node_of_id[respelled[0]])]}."
        )
    alone = np.count_nonzero(np.bincount(node_of_id, minlength=len(ids)) == 0)
    notes += counted(alone, "Nodes without edges")
    return ids, node_of_id


def _joined_with_names(parts: list[tuple[Matrix, tuple[str, ...]]]) -> tuple[Matrix, tuple[str, ...]]:
    if len(parts) == 1:
        return parts[0]
    matrices = [matrix for matrix, _ in parts]
    names = [given or [f"feature {place}" for place in range(matrix.shape[1])] for matrix, given in parts]
    is_sparse = any(map(sparse.issparse, matrices))
    joined = as_csr(sparse.hstack(list(map(as_csr, matrices)))) if is_sparse else np.hstack(matrices)
    return joined, tuple(name for part in names for name in part)
