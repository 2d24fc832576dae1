"""A graph from tables of edges, tables of nodes and a file of features."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import MindGCNError
from ...graph import Graph
from ..damage import reading as guarded
from ..keys import Keyed, is_path, keyed, stem_of
from ..options import Options
from .edge_formats import EdgeSource
from .edge_roles import check_edge_times, open_edge_tables, with_columns, without_false_headers
from .edges import read_edges
from .features import is_feature_table
from .heterogeneous import may_have_kinds, options_of_kind, read_kinds
from .node_assembly import timed
from .node_tables import NodeTables
from .one_kind import check_headers, check_numberings, check_unnamed_links, counted_twice, header_of
from .relations import as_remembered, edge_fields, relation_name, relations_within_one_kind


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
    node_time = stated.time and not options.for_labels().predicts_links
    if not has_table and (stated.label or stated.id or stated.numbers or stated.categories or stated.text or node_time):
        raise MindGCNError("--label, --id, --time and the types of columns describe the node table. Add --nodes FILE.")
    paths = [source for _, source in (*nodes, *edges, *features) if is_path(source)]
    with guarded(", ".join(map(str, paths)) or "the data", "tables"):
        return _read(edges, nodes, features, options)


def _read(edges: list[Keyed], nodes: list[Keyed], features: list[Keyed], options: Options) -> Graph:
    files = [source for _, source in (*nodes, *edges) if is_path(source)]
    given = {key[place] for key, _ in edges if len(key) > 1 for place in (0, -1)}
    given |= {kind for key, _ in (*nodes, *features) for kind in key}
    if options.stated.one_kind and len(given) > 1:
        raise MindGCNError(f"--one_kind is given beside the kinds {', '.join(sorted(given))}. Leave it out.")
    is_stated = (given or (options.like and options.like.kinds)) and not options.stated.one_kind
    tables = [] if is_stated else open_edge_tables(edges, options)
    is_settled = bool(is_stated or may_have_kinds(tables, options))
    if is_settled and (graph := read_kinds(edges, nodes, features, options, _name(files, of_kinds=True))):
        return graph
    if len(features) > 1 or options.stated.kind_ids:
        flag = "--features" if len(features) > 1 else "--id"
        raise MindGCNError(f"{flag} is given more than once, for one kind of node. Give one.")
    options = options_of_kind(options, min(given)) if given else options
    part = NodeTables([source for _, source in nodes], features[0].source if features else None, options)
    return _one_kind(tables or open_edge_tables(edges, options), edges, part, _name(files), is_settled=is_settled)


def _one_kind(tables: list[EdgeSource], edges: list[Keyed], part: NodeTables, name: str, *, is_settled: bool) -> Graph:
    options = part.options
    part.read(options, [each.table for each in tables])
    tables = without_false_headers(tables, edges, options, part.possible_ids)
    tables, reading = with_columns(tables, part.reading, options, part.possible_ids)
    edge_list = read_edges(tables, [*map(relation_name, edges)], strict=options.like is None)
    if not reading.one_kind and options.like is None:
        if not is_settled:
            check_headers(tables, edge_list)
        if reading.predicts_links:
            check_unnamed_links(tables, edges, edge_list)
        doubts = counted_twice(tables, edges, edge_list, range(len(tables)))
        is_bare = not (part.tables or part.features is not None or any(map(header_of, tables)))
        if is_bare and any(len(places) == len(tables) and each.surely_counts_twice for places, each in doubts):
            return _as_two_kinds(edges, options)
        check_numberings(tables, doubts, of_kinds=False)
    for_nodes = replace(reading, time=part.reading.time)
    nodes = part.nodes(edge_list, for_nodes, name, tuple(filter(None, (reading.source, reading.target))))
    notes = [*(note for each in tables for note in each.table.notes), *nodes.notes]
    check_edge_times(tables, reading, [nodes.times])
    node_times, edge_times = timed([nodes.times] if nodes.times else [], edge_list, reading, notes)
    relations = relations_within_one_kind(edge_list, options.like)
    fields = edge_fields(edge_list, nodes.node_of_id, len(nodes.ids), edge_times, relations, notes)
    fields |= nodes.labels.as_fields() if nodes.labels else {}
    fields["reading"] = replace(
        nodes.reading,
        time=reading.time,
        relations=as_remembered(fields["relations"]),
        spellings=options.spellings.settled(),
    )
    return Graph(
        ids=nodes.ids,
        features=nodes.features,
        feature_names=nodes.feature_names,
        attributes=nodes.attributes,
        splits=nodes.splits,
        name=name,
        made_up_ids=("",) if nodes.has_made_up_ids else (),
        notes=tuple(notes),
        times=next(iter(node_times), None),
        **fields,
    )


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
