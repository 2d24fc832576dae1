"""networkx graphs, and the files read through it: GraphML, GML and GEXF."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import polars as pl

from ..errors import MindGCNError
from ..graph import Graph, Reading
from . import limits
from .arrays import ONE_GRAPH, as_ids
from .label_columns import encode_each
from .labels import encode_labels
from .names import find_name
from .network_xml import read_gexf, read_graphml
from .options import Options
from .parts import take_splits
from .restating import find_attribute
from .spellings import EDGES
from .tables.cell_values import as_series
from .tables.columns import read_columns
from .tables.edge_formats import EdgeSource
from .tables.edges import EdgeList, read_details
from .tables.graph_assembly import graph_of
from .tables.node_assembly import Nodes
from .tables.table import ROW, Table
from .tables.time_columns import time_of_edges
from .tables.times import read_times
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

    part = _read_nodes(network, name, nodes, reading, options)
    edge_list, reading = _read_edges(network, name, edges, part.reading, options)
    return graph_of({"": part}, edge_list, None, reading, options, name)


def _read_nodes(network: nx.Graph, name: str, cells: dict[str, list], reading: Reading, options: Options) -> Nodes:
    table, fields = Table(name, "nodes", spellings=options.spellings), dict[str, Any]()
    encoders = {
        key: partial(encode_labels, cells.pop(key), f"{name}: the attribute {key!r}", spellings=options.spellings)
        for key in [*filter(None, (find_name(label, cells) for label in reading.names("label")))]
    }
    if labels := encode_each(encoders, len(network), reading, options):
        reading = labels.reading
        table.notes += labels.notes
    elif cells and options.like is None:
        table.notes.append(f"No label is named. --label takes one of the node attributes: {', '.join(cells)}.")
    if reading.time and reading.time in cells:
        fields["times"] = read_times(table.written(as_series(reading.time, cells.pop(reading.time))))
    if nested := [key for key, values in cells.items() if any(isinstance(value, dict) for value in values)]:
        table.notes.append(f"Left out the node attributes {', '.join(nested)}, which are neither numbers nor text.")
    columns = read_columns((_as_cells(key, cells[key]) for key in cells if key not in nested), table, reading)
    if columns.vectors:
        fields["features"], fields["feature_names"] = np.hstack(columns.vectors), tuple(columns.vector_names)
    attributes, splits, notes = take_splits(columns.attributes, reading, name, ask=options.like is None)
    ids = as_ids(network)
    return Nodes(ids, np.arange(len(ids)), attributes, splits, (*table.notes, *notes), reading, labels=labels, **fields)


def _read_edges(
    network: nx.Graph, name: str, cells: dict[str, list], reading: Reading, options: Options
) -> tuple[EdgeList, Reading]:
    """The edges as a table would give them, an undirected one both ways, and the reading that names their roles."""
    weight, notes = options.remembered.weight, list[str]()
    if reading.weight is not None:
        weight = find_attribute(name, reading.weight, cells, "--weight")
    elif weight not in cells:
        weight = next((key for key in cells if key.lower() == "weight"), None)
    weights = None if weight is None else _weights(network, name, weight, cells[weight])
    if weights is not None and (weights != 1).any():
        reading = replace(reading, weight=weight)
        notes.append(f"Took the edge attribute {weight} as the weight, and 1 where it is blank.")
    time, flag = options.stated_edge_time(reading.time)
    time = time and find_attribute(name, time, cells, flag)
    others = [key for key in cells if key not in (*BOOKKEEPING, weight)]

    position = {node: number for number, node in enumerate(network)}
    ends = np.fromiter((position[node] for edge in network.edges() for node in edge), np.int64).reshape(-1, 2)
    two_way = np.flatnonzero((ends[:, 0] != ends[:, 1]) & (not network.is_directed()))
    rows, ends = np.r_[np.arange(len(ends)), two_way], np.vstack([ends, ends[two_way, ::-1]])
    frame = pl.DataFrame([_as_cells(key, cells[key]) for key in cells if key in (time, *others)]).with_row_index(ROW, 1)
    table = Table(name, "edges", frame.columns[1:], frame.head(1000), notes=notes)
    table.spellings = options.spellings.within(EDGES)
    if not time and reading.time and options.like is None:
        time = find_name(reading.time, others) or time_of_edges(table, others)
    if others := [key for key in others if key != time]:
        notes.append(f"A model uses none of the edge attributes {', '.join(others)}; --weight takes one as the weight.")
    source = EdgeSource(table, time=time, others=tuple(others))
    details = read_details(source, frame[rows] if table.columns else frame, len(rows), strict=True)
    weights = None if weights is None else weights[rows].astype(np.float32)
    edges = EdgeList([source], pl.Series(), np.arange(len(network), dtype=np.int32), ends, weights, [details])
    return edges, replace(reading, time=time if options.time_is_of_edges else reading.time, edge_time=time)


def _as_cells(key: str, values: list) -> pl.Series:
    cells = as_series(key, values)
    return cells.cast(float) if cells.dtype == pl.Boolean else cells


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
