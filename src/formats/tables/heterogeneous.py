"""A graph with several kinds of node. Each kind is read like a graph of its own, and these are then joined."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...graph import Graph, Reading
from ...system.wording import listing
from ..keys import Keyed
from ..names import name_two_kinds
from ..options import COLUMN_ROLES, SINGLE_ROLES, Options, one_or_several
from .edge_formats import EdgeSource
from .edge_roles import open_edge_tables, read_edge_tables, with_roles
from .edges import EdgeList, read_edges, renumbered
from .graph_assembly import graph_of
from .kind_finding import (
    are_of_another_kind,
    kind_of_table,
    kinds_at_end,
    kinds_in_headers,
    likeliest_ids,
    remembered_kinds,
)
from .kind_words import kind_in, kind_named_by
from .node_assembly import Nodes
from .node_tables import NodeTables
from .one_kind import check_numberings, counted_twice
from .relations import named_relations

COLUMN_OPTIONS = (*SINGLE_ROLES, *COLUMN_ROLES, "allow_leak")


def may_have_kinds(tables: list[EdgeSource], options: Options) -> bool:
    """Whether a header seems to name two kinds. It costs little, since most graphs have one."""
    if options.stated.one_kind or options.like is not None:
        return False
    headers = [each.table.columns[:20] for each in tables if each.is_list and each.table.has_header]
    if not any(name_two_kinds(one, other) for names in headers for one in names for other in names):
        return False
    with suppress(MindGCNError):  # the node table may yet settle which columns are the ends
        return any(each.ends and name_two_kinds(*each.ends) for each in _with_ends(tables, options, []))
    return False


def kinds_in_keys(edges: list[Keyed], of_nodes: list[Keyed]) -> list[str]:
    return [kind for each in of_nodes for kind in each.key] + [kind for each in edges for kind in each.end_kinds]


def read_kinds(
    edges: list[Keyed], nodes: list[Keyed], features: list[Keyed], options: Options, name: str
) -> Graph | None:
    """None if all nodes turn out to be of one kind."""
    like = options.remembered
    kinds: list[str] = list(like.kinds)
    for kind in kinds_in_keys(edges, [*nodes, *features]):
        kinds += [] if kind_named_by(kind, kinds) else [kind]
    if not kinds or not all(key for key, _ in nodes):
        nodes, kinds = _with_implied_kinds(edges, nodes, kinds, options)
    if not kinds:
        return None

    parts = _open_kinds(nodes, features, kinds, options)
    tables = open_edge_tables(edges, options, kinds)
    _read_kinds(parts, tables, options)
    ids_of_kind = {kind: likeliest_ids(part.possible_ids, kind) for kind, part in parts.items()}
    node_ids = [ids for columns in ids_of_kind.values() for ids in columns]
    ignored = [each.table.find(column) for each in tables for column in (*options.stated.ignore, *like.ignore)]
    reading = replace(
        options.for_labels(),
        source=options.stated.source or like.source,
        target=options.stated.target or like.target,
        ignore=tuple(dict.fromkeys(filter(None, ignored))),
        time=(options.stated.time or like.time) if any(part.reading.time for part in parts.values()) else None,
    )
    edge_list, reading = read_edge_tables(tables, reading, options, node_ids, kinds)
    kinds_of_edge = _kinds_of_edges(edge_list, kinds, ids_of_kind, like)
    if len(kinds) == 1:
        return None
    if options.like is None:
        alike = [place for place in range(len(tables)) if np.equal(*kinds_of_edge[edge_list.rows_of(place)].T).all()]
        check_numberings(edge_list, counted_twice(edge_list, alike), of_kinds=True)
    edge_list, kinds_of_edge = _facing_as_remembered(edge_list, kinds_of_edge, kinds, like)

    of_kind: dict[str, Nodes] = {}
    pairs = np.zeros(edge_list.pairs.shape, np.int32)
    ends = [end for each in edge_list.tables for end in each.ends or ()]
    for place, kind in enumerate(kinds):
        at_kind = kinds_of_edge == place
        used, places = renumbered(edge_list.id_of_code[edge_list.pairs[at_kind]])
        if kind in parts or len(used):
            part = parts.get(kind) or NodeTables([], None, Options())
            likely = (kind, *(end for end in ends if kind_named_by(end, [kind])))
            own = part.nodes(replace(edge_list, ids=edge_list.ids[used]), part.reading, kind, likely)
            pairs[at_kind] = sum(len(each.ids) for each in of_kind.values()) + own.node_of_id[places]
            of_kind[kind] = own
    relations = named_relations(edge_list, kinds, kinds_of_edge, options.like)
    all_nodes = np.arange(sum(len(each.ids) for each in of_kind.values()), dtype=np.int32)
    return graph_of(of_kind, replace(edge_list, id_of_code=all_nodes, pairs=pairs), relations, reading, options, name)


def options_of_kind(options: Options, kind: str, has_column: Callable[[str], object] = bool) -> Options:
    """The options as this kind's own tables take them: without the kind before a column, or other kinds' columns."""

    def own(reading: Reading, *, needs_kind: bool) -> Reading:
        def column(name: str, role: str) -> str | None:
            if name.casefold().startswith(f"{kind.casefold()}."):
                return name[len(kind) + 1 :]
            return name if (role == "time" or not needs_kind) and has_column(name) else None

        changes: dict[str, Any] = {}
        for role in COLUMN_OPTIONS:
            given = reading.names("kind_ids" if role == "id" and reading.kind_ids else role)
            names = tuple(filter(None, (column(name, role) for name in given)))
            changes[role] = one_or_several(names if role == "label" else names[:1]) if role in SINGLE_ROLES else names
        return replace(reading, kind_ids=(), kinds=(), **changes)

    like = options.like and own(options.like, needs_kind=bool(options.like.kinds))
    return replace(options, stated=own(options.stated, needs_kind=False), like=like)


def _with_ends(tables: list[EdgeSource], options: Options, kinds: list[str]) -> list[EdgeSource]:
    """Only the ends, as far as they can be told without the nodes."""
    plain = replace(options, stated=replace(options.stated, time=None, edge_time=None))
    return with_roles(tables, plain.stated, plain, [], kinds)


def _with_implied_kinds(
    edges: list[Keyed], nodes: list[Keyed], kinds: list[str], options: Options
) -> tuple[list[Keyed], list[str]]:
    """Every node table with its kind, and all kinds. Those that are not given come from the headers of the edges."""
    tables = _with_ends(open_edge_tables(edges, options, kinds), options, kinds)
    edge_list = read_edges([replace(each, time=None, others=()) for each in tables], strict=False)
    kinds = kinds or kinds_in_headers(edge_list, nodes, options)
    if not kinds:
        return nodes, kinds
    found: dict[str, list[pl.Series]] = {}
    for place, each in enumerate(tables):
        names = remembered_kinds(each, options.remembered) or each.given.end_kinds or each.ends
        for side, end in enumerate(names or ()):
            if kind := kind_named_by(end, kinds):
                found.setdefault(kind, []).append(edge_list.ids[edge_list.ids_at(place, side)])
    ids = {kind: pl.concat(columns) for kind, columns in found.items()}
    return [Keyed(key or (kind_of_table(source, kinds, ids, options),), source) for key, source in nodes], kinds


def _open_kinds(nodes: list[Keyed], features: list[Keyed], kinds: list[str], options: Options) -> dict[str, NodeTables]:
    tables: dict[str, list] = {}
    for key, source in nodes:
        tables.setdefault(str(kind_named_by(key[0], kinds)), []).append(source)
    matrices: dict[str, Any] = {}
    for key, source in features:
        kind = kind_named_by(key[0], kinds) if key else next(iter(tables)) if len(tables) == 1 else None
        if kind is None or kind in matrices:
            raise MindGCNError(f"Give --features once for each kind of node that has some, as in {kinds[0]}=FILE.")
        matrices[kind] = source
    return {
        kind: NodeTables(tables.get(kind, []), matrices.get(kind), options_of_kind(options, kind), [kind])
        for kind in kinds
        if kind in tables or kind in matrices
    }


def _read_kinds(parts: dict[str, NodeTables], edge_tables: list[EdgeSource], options: Options) -> None:
    stated = options.stated
    for role in COLUMN_OPTIONS[:-1]:
        for name in stated.names("kind_ids" if role == "id" and stated.kind_ids else role):
            with_kind = any(name.casefold().startswith(f"{kind.casefold()}.") for kind in parts)
            owners = [kind for kind, part in parts.items() if part.find(name)]
            in_edges = role == "ignore" and any(each.table.find(name) for each in edge_tables)
            if not (with_kind or owners or in_edges or (role == "time" and options.time_is_of_edges)):
                columns = [
                    f"{kind}.{each}" for kind, part in parts.items() for table in part.tables for each in table.columns
                ]
                raise MindGCNError(
                    f"No kind of node has a column {name!r}. Give --{role} one of: {listing(columns, 20)}."
                )
            if role == "label" and len(owners) > 1:
                raise MindGCNError(
                    f"Both {owners[0]} and {owners[1]} have a column {name!r}. "
                    f"Say which to predict, as in --label {owners[0]}.{name}."
                )
    if stated.label and options.like:
        options = replace(options, like=replace(options.like, label=None))
    for kind, part in parts.items():
        own = options_of_kind(options, kind, part.find)
        part.read(replace(own, spellings=options.spellings.within(kind)), [])
    if len(labelled := [kind for kind, part in parts.items() if part.reading.label]) > 1 and stated.label:
        raise MindGCNError(
            f"--label names columns of both {labelled[0]} and {labelled[1]}, and a model predicts one kind of node. "
            "Train one for each."
        )


def _kinds_of_edges(edge_list: EdgeList, kinds: list[str], ids_of_kind: dict, like: Reading) -> np.ndarray:
    """(E, 2) places in `kinds`, which gains those that only the edges name."""
    kinds_of_edge, names = np.zeros(edge_list.pairs.shape, np.int16), dict[tuple[int, int], Any]()
    for place, each in enumerate(edge_list.tables):
        remembered = remembered_kinds(each, like)
        has_changed = any(
            are_of_another_kind(edge_list.ids[edge_list.ids_at(place, side)], kind, ids_of_kind)
            for side, kind in enumerate(remembered)
        )
        named = (() if has_changed else remembered) or each.given.end_kinds or (each.table.has_header and each.ends)
        names[place, 0], names[place, 1] = named or (None, None)
    # Names such as source come last, when all kinds are known.
    for place, side in sorted(names, key=lambda end: not kind_in(names[end] or "")):
        used, rows = edge_list.ids_at(place, side), edge_list.rows_of(place)
        kind_of_id = np.zeros(len(edge_list.ids), np.int16)
        where = edge_list.tables[place].table.name
        kind_of_id[used] = kinds_at_end(where, names[place, side], edge_list.ids[used], kinds, ids_of_kind)
        kinds_of_edge[rows, side] = kind_of_id[edge_list.id_of_code[edge_list.pairs[rows, side]]]
    return kinds_of_edge


def _facing_as_remembered(
    edges: EdgeList, kinds_of_edge: np.ndarray, kinds: list[str], like: Reading
) -> tuple[EdgeList, np.ndarray]:
    """Columns that are named after their kinds may come in the other order than at training."""
    known = np.zeros((len(kinds), len(kinds)), bool)
    for relation in like.relations if like.kinds else ():
        known[kinds.index(relation.partition(":")[0]), kinds.index(relation.rpartition(":")[2])] = True
    turned = (known.T & ~known)[tuple(kinds_of_edge.T)][:, None]
    if not turned.any():
        return edges, kinds_of_edge
    pairs, kinds_of_edge = (np.where(turned, each[:, ::-1], each) for each in (edges.pairs, kinds_of_edge))
    return replace(edges, pairs=pairs), kinds_of_edge
