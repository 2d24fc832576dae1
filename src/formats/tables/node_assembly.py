"""Puts together what each file says about the nodes of one kind."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from ...errors import MindGCNError
from ...graph import Matrix, Reading, Split
from ..arrays import as_csr
from ..label_columns import encode_each
from ..labels import EncodedLabels, Origin, encode_labels
from ..parts import take_splits
from ..spellings import Spellings
from .edges import EdgeList
from .features import in_node_order
from .ids import in_type, positions
from .node_rows import NodeSource
from .table import ROW, Table, counted
from .time_clues import time_among
from .times import Times, on_one_scale, time_notes


@dataclass(frozen=True)
class Nodes:
    """The nodes of one kind. `node_of_id` is the node for each id in the edges, and the rest is as in a Graph."""

    ids: np.ndarray
    node_of_id: np.ndarray
    attributes: dict[str, np.ndarray]
    splits: tuple[Split, ...]
    notes: tuple[str, ...]
    reading: Reading
    features: Matrix | None = None
    feature_names: tuple[str, ...] = ()
    labels: EncodedLabels | None = None
    times: Times | None = None
    has_made_up_ids: bool = False


def assemble(
    edges: EdgeList,
    tables: list[NodeSource],
    extras: list[NodeSource],
    reading: Reading,
    *,
    name: str,
    notes: list[str],
    ask: bool,
    spellings: Spellings,
) -> Nodes:
    """Every row of `tables` is a node. `extras` add features, and bring nodes only where there is no table."""
    sources = tables + extras
    ids, node_of_id = edges.ids, np.arange(len(edges.ids))
    if sources:
        ids, node_of_id = _all_nodes(tables or extras, edges.ids, notes)
    if not len(ids):
        raise MindGCNError(f"{name}: the table of edges has no rows, and no nodes are listed. Add --nodes FILE.")

    fields: dict[str, Any] = {"reading": reading}
    fields["has_made_up_ids"] = all(each.ids.name == ROW for each in tables or extras) if sources else edges.by_position
    attributes: dict[str, np.ndarray] = {}
    matrices = []
    label_cells: dict[Any, tuple[np.ndarray, str, Origin | None]] = {}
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
            label_cells.setdefault(label, (in_node_order(values, row_of_node), source.name, origin))
        if source.times is not None and "times" not in fields:
            fields["times"] = source.times._replace(values=in_node_order(source.times.values, row_of_node))

    def encode(own: Reading) -> EncodedLabels | None:
        if own.label not in label_cells:
            return None
        values, table, origin = label_cells[own.label]
        return encode_labels(values, own, f"{table}: column {own.label!r}", ask=ask, origin=origin, spellings=spellings)

    if label_cells or isinstance(reading.label, tuple):
        labels = encode_each(reading, len(ids), encode)
        fields |= {"labels": labels, "reading": labels.reading}
        notes += labels.notes
    if matrices:
        fields["features"], fields["feature_names"] = _joined_with_names(matrices)
    attributes, splits, split_notes = take_splits(attributes, reading, sources[0].name if sources else name, ask=ask)
    id_type = next((source.id_type for source in sources[:1] if source.id_type is not None), edges.id_type)
    return Nodes(in_type(ids, id_type), node_of_id, attributes, splits, (*notes, *split_notes), **fields)


def with_times(kinds: dict[str, Nodes], tables: dict[str, list[Table]]) -> dict[str, Nodes]:
    """Once one kind of node has times, so has every kind whose tables tell them. The labelled kind's must be named."""
    named = next((nodes.times for nodes in kinds.values() if nodes.times), None)
    dated = dict(kinds)
    for kind, nodes in kinds.items():
        if not (named and tables.get(kind) and nodes.labels is None):
            continue
        times = time_among(nodes.attributes, named, tables[kind][0], nodes.times)
        if times is not None and times is not nodes.times:
            note = f"The nodes are dated by {times.spelling.name}."
            dated[kind] = replace(nodes, times=times, notes=(*nodes.notes, note))
    return dated


def timed(
    of_nodes: list[Times], edges: EdgeList, reading: Reading, notes: list[str]
) -> tuple[list[np.ndarray], np.ndarray | None]:
    """These times of nodes, and each edge's time if any has one, on one scale."""
    scaled = on_one_scale(of_nodes, [*filter(None, edges.times)])
    if of_nodes:
        notes += time_notes(reading, has_edge_times=any(edges.times))
    if not any(edges.times):
        return scaled, None
    of_edges = iter(scaled[len(of_nodes) :])
    columns = [
        next(of_edges) if times else np.full(size, -np.inf)
        for times, size in zip(edges.times, edges.sizes, strict=True)
    ]
    times = np.concatenate(columns)
    times[np.isnan(times)] = np.inf  # at a prediction, where every edge counts
    return scaled[: len(of_nodes)], times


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
