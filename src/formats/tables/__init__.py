"""A graph from tables of edges, tables of nodes and a file of features."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import MindGCNError
from ...graph import Graph
from ..damage import reading as guarded
from ..keys import Keyed, is_path, keyed, stem_of
from ..options import Options
from .edge_formats import EdgeSource
from .edge_roles import open_edge_tables, read_edge_tables
from .features import is_feature_table
from .graph_assembly import graph_of
from .heterogeneous import kinds_in_keys, may_have_kinds, options_of_kind, read_kinds
from .node_tables import NodeTables
from .one_kind import check_headers, check_numberings, counted_twice
from .relations import relations_within_one_kind


def read_tables(edges: Any, nodes: Any = None, options: Options | None = None) -> Graph:
    """Each table is a path or a data frame, and each argument may be a list or a dict of them.

    `edges` may also be an array. The nodes are those of the node tables, and then any others that the edges name.
    """
    options = options or Options()
    stated, features = options.stated, options.features
    if options.labels is not None:
        raise MindGCNError("With a table of edges, label names a column of the node table. Put the labels there.")
    are_files = isinstance(features, Mapping | str) or (isinstance(features, list) and all(map(is_path, features)))
    features = keyed(features, "--features") if are_files or features is None else [Keyed((), features)]
    edges, nodes = keyed(edges, "--edges"), keyed(nodes, "--nodes")
    if not edges:
        raise MindGCNError("No table of edges is named. Add --edges FILE.")
    has_table = nodes or any(is_feature_table(source) for _, source in features)
    node_time = stated.time and not options.time_is_of_edges
    if not has_table and (stated.label or stated.id or stated.numbers or stated.categories or stated.text or node_time):
        raise MindGCNError("--label, --id, --time and the types of columns describe the node table. Add --nodes FILE.")
    paths = [source for _, source in (*nodes, *edges, *features) if is_path(source)]
    with guarded(", ".join(map(str, paths)) or "the data", "tables"):
        return _read(edges, nodes, features, options)


def _read(edges: list[Keyed], nodes: list[Keyed], features: list[Keyed], options: Options) -> Graph:
    files = [source for _, source in (*nodes, *edges) if is_path(source)]
    given = set(kinds_in_keys(edges, [*nodes, *features]))
    if options.stated.one_kind and len(given) > 1:
        raise MindGCNError(f"--one_kind is given beside the kinds {', '.join(sorted(given))}. Leave it out.")
    is_stated = (given or options.remembered.kinds) and not options.stated.one_kind
    tables = [] if is_stated else open_edge_tables(edges, options)
    is_settled = bool(is_stated or may_have_kinds(tables, options))
    if is_settled and (graph := read_kinds(edges, nodes, features, options, _name(files, of_kinds=True))):
        return graph
    if len(features) > 1 or options.stated.kind_ids:
        flag = "--features" if len(features) > 1 else "--id"
        raise MindGCNError(f"{flag} is given more than once, for one kind of node. Give one.")
    options = options_of_kind(options, min(given)) if given else options
    part = NodeTables([source for _, source in nodes], features[0].source if features else None, options)
    return _one_kind(tables or open_edge_tables(edges, options), part, _name(files), is_settled=is_settled)


def _one_kind(tables: list[EdgeSource], part: NodeTables, name: str, *, is_settled: bool) -> Graph:
    options = part.options
    part.read(options, [each.table for each in tables])
    edges, reading = read_edge_tables(tables, part.reading, options, part.possible_ids)
    has_header = any(each.header for each in edges.tables)
    if not reading.one_kind and options.like is None:
        if not is_settled:
            check_headers(edges)
        doubts = counted_twice(edges, range(len(tables)))
        is_bare = not (part.tables or part.features is not None or has_header)
        if is_bare and any(len(places) == len(tables) and each.surely_counts_twice for places, each in doubts):
            return _as_two_kinds([each.given for each in tables], options)
        check_numberings(edges, doubts, of_kinds=False)
    is_unnamed = not (has_header or any(each.by_position or each.given.end_kinds for each in tables))
    for_nodes = replace(reading, time=part.reading.time, unnamed_ends=is_unnamed)
    nodes = part.nodes(edges, for_nodes, name, (*reading.names("source"), *reading.names("target")))
    edges = replace(edges, id_of_code=nodes.node_of_id.astype(np.int32)[edges.id_of_code])
    relations = relations_within_one_kind(edges, options.like)
    return graph_of({"": nodes}, edges, relations, replace(nodes.reading, time=reading.time), options, name)


def _as_two_kinds(edges: list[Keyed], options: Options) -> Graph:
    """Nothing names the kinds, so they are called after their ends."""
    graph = _read([Keyed(("source", *key, "target"), source) for key, source in edges], [], [], options)
    note = (
        "The two ends of the edges count up to different numbers, as users and items do, so they are two kinds of "
        "node. --edges user:item=FILE names them, and --one_kind makes them one."
    )
    return replace(graph, notes=(note, *graph.notes))


def _name(files: list, *, of_kinds: bool = False) -> str:
    """The first file's name, or its folder's where that says more."""
    if not files:
        return "graph"
    path = Path(files[0]).expanduser().absolute()
    return (path.parent.name if of_kinds or stem_of(path).lower() in ("nodes", "edges") else stem_of(path)) or "graph"
