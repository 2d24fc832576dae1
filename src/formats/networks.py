"""networkx graphs, and the files read through it: GraphML, GML and GEXF."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import polars as pl

from ..errors import MindGCNError
from ..graph import EdgeHistory, Graph, Reading
from . import limits
from .arrays import ONE_GRAPH, adjacency_from_edges, as_ids
from .label_columns import encode_each
from .labels import EncodedLabels, encode_labels
from .network_xml import read_gexf, read_graphml
from .options import Options
from .parts import take_splits
from .restating import find_attribute
from .spellings import EDGES
from .tables.cell_values import as_series
from .tables.columns import read_columns
from .tables.table import Table
from .tables.time_columns import check_undated, only_time
from .tables.times import on_one_scale, read_attribute_times, time_notes
from .text import read_text

BOOKKEEPING = {"id", "key", "networkx_key"}  # edge attributes that the file formats add


def read(path: Path, options: Options) -> Graph:
    suffix = path.suffix.lower()
    if suffix == ".gml":
        network = _read_gml(path, options.stated.names("label") or options.names_in("label"))
    else:
        network = read_graphml(path) if suffix == ".graphml" else read_gexf(path)
    return from_networkx(network, path.stem, options)


def from_networkx(network: nx.Graph, name: str, options: Options) -> Graph:
    nodes = _columns((data for _, data in network.nodes(data=True)), network.graph.get("node_default", {}))
    edges = _columns((data for *_, data in network.edges(data=True)), network.graph.get("edge_default", {}))
    if of_graph := [key for key in options.stated.names("label") if key in network.graph and key not in nodes]:
        raise MindGCNError(f"{name}: {of_graph[0]!r} belongs to the whole graph. {ONE_GRAPH}.")
    reading = options.for_columns(
        [*nodes, *edges],
        lambda key, flag: find_attribute(name, key, nodes | edges if flag == "--ignore" else nodes, flag),
    )
    for unwanted in reading.ignore:
        nodes.pop(unwanted, None)
        edges.pop(unwanted, None)

    notes: list[str] = []
    fields: dict[str, Any] = {}

    def encode(own: Reading) -> EncodedLabels | None:
        key = own.label if own.label in nodes else {key.casefold(): key for key in nodes}.get(str(own.label).casefold())
        if not isinstance(key, str):
            return None
        where = f"{name}: the attribute {key!r}"
        return encode_labels(nodes.pop(key), own, where, ask=options.like is None, spellings=options.spellings)

    if reading.label in nodes or isinstance(reading.label, tuple):
        labels = encode_each(reading, len(network), encode)
        fields = labels.as_fields()
        reading = fields.pop("reading")
        notes += labels.notes
    elif nodes and options.like is None:
        notes.append(f"No label is named. --label takes one of the node attributes: {', '.join(nodes)}.")

    weight: str | None
    if reading.weight is not None:
        weight = find_attribute(name, reading.weight, edges, "--weight")
    elif options.like and options.like.weight in edges:
        weight = options.like.weight
    else:
        weight = next((key for key in edges if key.lower() == "weight"), None)
    weights = None if weight is None else _weights(network, name, weight, edges.pop(weight))
    if weights is not None and (weights != 1).any():
        reading = replace(reading, weight=weight)
        notes.append(f"Took the edge attribute {weight} as the weight, and 1 where it is blank.")
    edge_times = None
    if reading.time or reading.edge_time or options.stated.time:
        fields["times"], edge_times, reading = _take_times(name, nodes, edges, reading, options)
        notes += time_notes(reading, has_edge_times=edge_times is not None) if fields["times"] is not None else []
    ends, rows = _ends(network)
    weights = None if weights is None else weights[rows].astype(np.float32)
    if edge_times is not None:
        fields["history"] = EdgeHistory(ends, edge_times[rows], weights)
    if unused := [key for key in edges if key not in BOOKKEEPING]:
        notes.append(f"Left out the edge attributes {', '.join(unused)}; --weight takes one as the weight.")

    if nested := [key for key, values in nodes.items() if any(isinstance(value, dict) for value in values)]:
        notes.append(f"Left out the node attributes {', '.join(nested)}, which are neither numbers nor text.")
    cells = [as_series(key, values) for key, values in nodes.items() if key not in nested]
    table = Table(name, "nodes", notes=notes, spellings=options.spellings)
    columns = read_columns(
        [each.cast(float) if each.dtype.to_python() is bool else each for each in cells], table, reading
    )
    attributes, splits, split_notes = take_splits(columns.attributes, reading, name, ask=options.like is None)
    return Graph(
        adjacency_from_edges(ends[:, 0], ends[:, 1], len(network), weights),
        as_ids(network),
        features=np.hstack(columns.vectors) if columns.vectors else None,
        feature_names=tuple(columns.vector_names),
        attributes=attributes,
        splits=splits,
        name=name,
        notes=(*notes, *split_notes),
        reading=replace(reading, spellings=options.spellings.settled()),
        **fields,
    )


def _read_gml(path: Path, labels: Iterable[str]) -> nx.Graph:
    # Published files repeat edges without saying so, which networkx takes only from a multigraph.
    text = re.sub(r"(?m)^\s*graph\s*\[", r"\g<0> multigraph 1 ", read_text(path), count=1)
    try:
        network = nx.parse_gml(text, label=None)
    except RecursionError as error:
        raise ValueError("its brackets are nested too deeply") from error
    # GML's `label` is a node's name, and its `id` often no more than a position.
    names = {node: str(data["label"]) for node, data in network.nodes(data=True) if "label" in data}
    if "label" in map(str.lower, labels) or len(set(names.values())) < len(network):
        return network
    for data in network.nodes.values():
        del data["label"]
    return nx.relabel_nodes(network, names)


def _columns(records: Iterable[dict], defaults: dict) -> dict[str, list]:
    """Each attribute that has a value somewhere, with None where it has not."""
    rows = list(records)
    keys = dict.fromkeys(key for row in (defaults, *rows) for key, value in row.items() if value is not None)
    limits.check_count("The table of attributes", len(keys) * len(rows), limits.ATTRIBUTE_CELLS, "cells")
    return {str(key): [row.get(key, defaults.get(key)) for row in rows] for key in keys}


def _ends(network: nx.Graph) -> tuple[np.ndarray, np.ndarray]:
    """(E, 2) nodes, with an undirected edge both ways, and the number of the network's edge for each row."""
    position = {node: number for number, node in enumerate(network)}
    ends = np.fromiter((position[node] for edge in network.edges() for node in edge), np.int64).reshape(-1, 2)
    two_way = np.flatnonzero((ends[:, 0] != ends[:, 1]) & (not network.is_directed()))
    return np.vstack([ends, ends[two_way, ::-1]]), np.concatenate([np.arange(len(ends)), two_way])


def _take_times(
    name: str, nodes: dict[str, list], edges: dict[str, list], reading: Reading, options: Options
) -> tuple[np.ndarray | None, np.ndarray | None, Reading]:
    """The times of the nodes and of the edges, whose attributes are removed, and the reading that names them."""
    stated, is_links = options.stated, reading.predicts_links
    if stated.edge_time and not (reading.time or is_links):
        raise MindGCNError("--edge_time dates the edges for a split by time. Name the time of the nodes with --time.")
    head = pl.DataFrame([as_series(key, values[:1000]) for key, values in edges.items() if key not in BOOKKEEPING])
    table = Table(name, "edges", head.columns, head, spellings=options.spellings.within(EDGES))
    edge_time = None
    if wanted := stated.edge_time or (stated.time if is_links else None):
        edge_time = find_attribute(name, wanted, edges, "--edge_time" if stated.edge_time else "--time")
    elif options.like is None:
        edge_time = table.find(reading.time) or only_time(table, table.columns)
    of_nodes, of_edges = (
        [read_attribute_times(as_series(key, columns.pop(key)), owner)] if key and key in columns else []
        for key, columns, owner in (
            (reading.time, nodes, Table(name, "nodes", spellings=options.spellings)),
            (edge_time, edges, table),
        )
    )
    if not edge_time:
        check_undated(table, table.columns, of_nodes)
    times = on_one_scale(of_nodes, of_edges)
    if edge_time and np.isnan(times[-1]).any():
        raise MindGCNError(f"{name}: edge number {np.isnan(times[-1]).argmax() + 1:,} has no {edge_time}. Fill it in.")
    reading = replace(reading, time=edge_time if is_links else reading.time, edge_time=edge_time)
    return times[0] if len(times) > bool(edge_time) else None, times[-1] if edge_time else None, reading


def _weights(network: nx.Graph, name: str, key: str, values: list) -> np.ndarray:
    weights = np.empty(len(values))
    for number, ((source, target), value) in enumerate(zip(network.edges(), values, strict=True)):
        try:
            weights[number] = 1 if value is None or value == "" else float(value)
        except (TypeError, ValueError):
            weights[number] = np.nan
        if not 0 <= weights[number] < np.inf:
            raise MindGCNError(
                f"{name}: the edge from {source} to {target} has the {key} {value!r}. "
                f"Weights must be numbers of 0 or more: correct it, or use --ignore {key}."
            )
    return weights
