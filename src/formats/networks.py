"""networkx graphs, and the files read through it: GraphML, GML and GEXF."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.parsers import expat

import networkx as nx
import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import Graph
from . import limits
from .arrays import adjacency_from_edges
from .labels import encode_labels
from .text import read_text

BOOKKEEPING = {"id", "key", "networkx_key"}  # edge attributes that the file formats add


def read(path: Path, label: str | None, ignore: Sequence[str], weight: str | None) -> Graph:
    suffix = path.suffix.lower()
    if suffix == ".gml":
        network = _read_gml(path, label)
    else:
        _check_xml(path)
        network = nx.read_graphml(path, force_multigraph=True) if suffix == ".graphml" else nx.read_gexf(path)
    return from_networkx(network, path.stem, label, ignore, weight)


def from_networkx(network: nx.Graph, name: str, label: str | None, ignore: Sequence[str], weight: str | None) -> Graph:
    nodes = _columns((data for _, data in network.nodes(data=True)), network.graph.get("node_default", {}))
    edges = _columns((data for *_, data in network.edges(data=True)), network.graph.get("edge_default", {}))
    for unwanted in [_find(name, each, [*nodes, *edges], "--ignore") for each in ignore]:
        nodes.pop(unwanted, None)
        edges.pop(unwanted, None)

    notes = []
    labels = None
    class_names: tuple[str, ...] = ()
    if label is not None:
        labels, class_names = encode_labels(nodes.pop(_find(name, label, nodes, "--label")))
    elif nodes:
        notes.append(f"No label is named. --label takes one of the node attributes: {', '.join(nodes)}.")

    if weight is not None:
        weight = _find(name, weight, edges, "--weight")
    else:
        weight = next((key for key in edges if key.lower() == "weight"), None)
    weights = None if weight is None else _weights(network, name, weight, edges.pop(weight))
    if weights is not None and (weights != 1).any():
        notes.append(f"Took the edge attribute {weight} as the weight, and 1 where it is blank.")
    if unused := [key for key in edges if key not in BOOKKEEPING]:
        notes.append(f"Left out the edge attributes {', '.join(unused)}; --weight takes one as the weight.")

    plain = {key: values for key, values in nodes.items() if all(np.isscalar(v) or v is None for v in values)}
    vectors = {key: rows for key in nodes if key not in plain and (rows := _vectors(nodes[key])) is not None}
    if nested := [key for key in nodes if key not in plain and key not in vectors]:
        notes.append(f"Left out the node attributes {', '.join(nested)}, which are neither numbers nor text.")
    return Graph(
        _adjacency(network, weights),
        np.array([str(node) for node in network], dtype=object),
        features=np.hstack(list(vectors.values())) if vectors else None,
        feature_names=tuple(f"{key}[{place}]" for key, rows in vectors.items() for place in range(rows.shape[1])),
        attributes={key: _attribute(values) for key, values in plain.items()},
        labels=labels,
        class_names=class_names,
        name=name,
        notes=tuple(notes),
    )


def _read_gml(path: Path, label: str | None) -> nx.Graph:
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


def _check_xml(path: Path) -> None:
    depth = 0

    def step(change: int) -> None:
        nonlocal depth
        depth += change
        limits.check_count(path, depth, limits.XML_DEPTH, "or more levels of nesting")

    def refuse_entity(*_: object) -> None:
        raise ValueError("it declares XML entities, which can expand without bound")

    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda *_: step(1)
    parser.EndElementHandler = lambda _: step(-1)
    parser.EntityDeclHandler = refuse_entity
    with path.open("rb") as stream:
        parser.ParseFile(stream)


def _columns(records: Iterable[dict], defaults: dict) -> dict[str, list]:
    """Each attribute that has a value somewhere, with None where it has not."""
    rows = list(records)
    keys = dict.fromkeys(key for row in (defaults, *rows) for key, value in row.items() if value is not None)
    limits.check_count("The table of attributes", len(keys) * len(rows), limits.ATTRIBUTE_CELLS, "cells")
    return {str(key): [row.get(key, defaults.get(key)) for row in rows] for key in keys}


def _find(name: str, wanted: str, keys: Iterable[str], flag: str) -> str:
    known = list(keys)
    matches = [wanted] if wanted in known else [key for key in known if key.casefold() == str(wanted).casefold()]
    if len(matches) != 1:
        way_out = f"Choose from {', '.join(known)}" if known else "It has none, so leave that out"
        raise MindGCNError(f"{name} has no attribute {str(wanted)[:60]!r} for {flag}. {way_out}.")
    return matches[0]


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


def _attribute(values: list) -> np.ndarray:
    cells = ["" if value is None or value != value else value for value in values]
    try:
        if not any(isinstance(cell, str) and re.match(r"0\d", cell) for cell in cells):  # 0007 is a code
            return np.array([np.nan if cell == "" else float(cell) for cell in cells])
    except ValueError:
        pass
    return np.array([str(cell) for cell in cells], dtype=object)


def _vectors(values: list[Any]) -> np.ndarray | None:
    """One row per node, if every value is a list of numbers of the same length."""
    try:
        present = np.array([value for value in values if value is not None], np.float32)
    except (TypeError, ValueError):
        return None
    if present.ndim != 2:
        return None
    rows = np.full((len(values), present.shape[1]), np.nan, np.float32)
    rows[[value is not None for value in values]] = present
    return rows
