"""networkx graphs, and the files read through it: GraphML, GML and GEXF."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import Graph
from . import limits
from .arrays import ONE_GRAPH, adjacency_from_edges, as_ids
from .labels import encode_labels
from .network_xml import read_gexf, read_graphml
from .options import Options
from .parts import take_splits
from .restating import find_attribute
from .tables.cells import as_series
from .tables.columns import read_columns
from .tables.table import Table
from .text import read_text

BOOKKEEPING = {"id", "key", "networkx_key"}  # edge attributes that the file formats add


def read(path: Path, options: Options) -> Graph:
    suffix = path.suffix.lower()
    if suffix == ".gml":
        network = _read_gml(path, options.stated.label or (options.like and options.like.label))
    else:
        network = read_graphml(path) if suffix == ".graphml" else read_gexf(path)
    return from_networkx(network, path.stem, options)


def from_networkx(network: nx.Graph, name: str, options: Options) -> Graph:
    nodes = _columns((data for _, data in network.nodes(data=True)), network.graph.get("node_default", {}))
    edges = _columns((data for *_, data in network.edges(data=True)), network.graph.get("edge_default", {}))
    if options.stated.label in network.graph and options.stated.label not in nodes:
        raise MindGCNError(f"{name}: {options.stated.label!r} belongs to the whole graph. {ONE_GRAPH}.")
    reading = options.for_columns(
        [*nodes, *edges],
        lambda key, flag: find_attribute(name, key, nodes | edges if flag == "--ignore" else nodes, flag),
    )
    for unwanted in reading.ignore:
        nodes.pop(unwanted, None)
        edges.pop(unwanted, None)

    notes: list[str] = []
    fields: dict[str, Any] = {}
    if reading.label in nodes:
        where = f"{name}: the attribute {reading.label!r}"
        labels = encode_labels(nodes.pop(reading.label), reading, where, ask=options.like is None)
        reading, fields = labels.reading, {"labels": labels.values, "class_names": labels.class_names}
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
    if unused := [key for key in edges if key not in BOOKKEEPING]:
        notes.append(f"Left out the edge attributes {', '.join(unused)}; --weight takes one as the weight.")

    if nested := [key for key, values in nodes.items() if any(isinstance(value, dict) for value in values)]:
        notes.append(f"Left out the node attributes {', '.join(nested)}, which are neither numbers nor text.")
    cells = [as_series(key, values) for key, values in nodes.items() if key not in nested]
    table = Table(name, "nodes", notes=notes)
    columns = read_columns(
        [each.cast(float) if each.dtype.to_python() is bool else each for each in cells], table, reading
    )
    attributes, splits, split_notes = take_splits(columns.attributes, reading, name, ask=options.like is None)
    return Graph(
        _adjacency(network, weights),
        as_ids(network),
        features=np.hstack(columns.vectors) if columns.vectors else None,
        feature_names=tuple(columns.vector_names),
        attributes=attributes,
        splits=splits,
        name=name,
        notes=(*notes, *split_notes),
        reading=reading,
        **fields,
    )


def _read_gml(path: Path, label: object) -> nx.Graph:
    # Published files repeat edges without saying so, which networkx takes only from a multigraph.
    text = re.sub(r"(?m)^\s*graph\s*\[", r"\g<0> multigraph 1 ", read_text(path), count=1)
    try:
        network = nx.parse_gml(text, label=None)
    except RecursionError as error:
        raise ValueError("its brackets are nested too deeply") from error
    # GML's `label` is a node's name, and its `id` often no more than a position.
    names = {node: str(data["label"]) for node, data in network.nodes(data=True) if "label" in data}
    if str(label).lower() == "label" or len(set(names.values())) < len(network):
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


def _adjacency(network: nx.Graph, weights: np.ndarray | None) -> sparse.csr_array:
    position = {node: number for number, node in enumerate(network)}
    ends = np.fromiter((position[node] for edge in network.edges() for node in edge), np.int64).reshape(-1, 2)
    if not network.is_directed():
        two_way = ends[:, 0] != ends[:, 1]
        ends = np.vstack([ends, ends[two_way, ::-1]])
        weights = None if weights is None else np.concatenate([weights, weights[two_way]])
    return adjacency_from_edges(ends[:, 0], ends[:, 1], len(network), weights)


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
