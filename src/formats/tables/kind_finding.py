"""Which kind of node each table holds, and which kinds each edge joins."""

from functools import reduce

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...graph import Reading
from ...system.wording import listing
from ..keys import Keyed, is_path, stem_of
from ..names import ID_NAME, PLAIN_ID_NAME, name_two_kinds
from ..options import Options
from .edge_formats import EdgeSource
from .edges import EdgeList
from .ends import Ends
from .files import open_table
from .ids import positions
from .kind_words import kind_in, kind_named_by
from .node_rows import read_rows
from .node_tables import WIDE
from .numbering import numbering_of
from .one_kind import one_or_two_kinds
from .relations import RelationKey

MOSTLY = 0.9
COINCIDENCE = 0.05  # the share of their ids that two kinds may have in common, without being numbered alike


def kinds_in_headers(edges: EdgeList, nodes: list[Keyed], options: Options) -> list[str]:
    """The kinds that the headers name, where no table is given with its kind. Empty if there is only one."""
    possible = [_possible_ids(source, options) for _, source in nodes]
    kinds: list[str] = []
    for header in dict.fromkeys(each.header for each in edges.tables if each.header):
        places = [place for place, each in enumerate(edges.tables) if each.header == header]
        if name_two_kinds(*header) and _are_two_kinds(header, edges, places, possible):
            for end in header:
                kinds += [] if kind_named_by(end, kinds) else [kind_in(end)]
    return kinds


def _are_two_kinds(ends: Ends, edges: EdgeList, places: list[int], tables: list[list[pl.Series]]) -> bool:
    """For the edge tables at these places, whose ends are named by two nouns. `tables` hold the nodes' possible ids."""
    names = [kind_in(end) for end in ends]
    own = [[column for table in tables for column in table if kind_named_by(column.name, [name])] for name in names]
    if all(own) and not any(one is other for one in own[0] for other in own[1]):
        return True
    ids = [edges.ids[reduce(np.union1d, (edges.ids_at(place, side) for place in places))] for side in (0, 1)]
    shared = ids[0].filter(positions(ids[0], ids[1]) >= 0)
    holds_both = any(min(_share(each, column) for each in ids) > 0.5 for table in tables for column in table)
    if not len(shared) or (len(shared) <= COINCIDENCE * min(map(len, ids)) and not holds_both):
        return not holds_both
    if shared.cast(pl.Int64, strict=False).null_count() == len(shared):
        return False
    if (numbering := numbering_of(edges, places)) and (numbering.counts_twice or numbering.beyond >= 0.5):
        return True
    raise one_or_two_kinds(edges.tables[places[0]].table.name, ends, shared[0])


def remembered_kinds(edges: EdgeSource, like: Reading) -> tuple[str, ...]:
    """The kinds that this table joined at training, unless its key or its header says which it joins now."""
    header = edges.header or ("", "")
    of_column = {column: kind for kind, _, column in (name.partition(".") for name in like.kind_ids)}
    of_column = of_column if len(of_column) == len(like.kind_ids) else {}
    named = [kind_named_by(end, like.kinds) or of_column.get(end) for end in header]
    if edges.given.end_kinds or all(named) or not like.kinds:
        return ()
    relations = list(map(RelationKey.from_text, like.relations))
    same = [each for each in relations if each.name == edges.given.relation_name]
    has_new_noun = any(kind_in(end) and not kind for end, kind in zip(header, named, strict=True))
    pairs = {(each.source, each.target) for each in same or (() if has_new_noun else relations)}
    either_way = [way for pair in pairs for way in (pair, pair[::-1])] if len(pairs) == 1 else []
    return next((way for way in either_way if named[0] in (None, way[0]) and named[1] in (None, way[1])), ())


def kind_of_table(source: object, kinds: list[str], ids_of_kind: dict[str, pl.Series], options: Options) -> str:
    """For a node table that is given without its kind: by the name of its ids or its file, or else by the ids.

    A kind that is new is added to `kinds`.
    """
    possible = _possible_ids(source, options)
    remembered = [name.partition(".") for name in options.remembered.kind_ids]
    in_name = kind_named_by(stem_of(source), kinds) if is_path(source) else None
    plain = [ids for ids in possible if PLAIN_ID_NAME.fullmatch(ids.name)]
    by_column = {kind_named_by(ids.name, kinds) for ids in plain or possible}
    for fitting in (
        {in_name} if plain or in_name in by_column else set(),
        by_column,
        {in_name},
        {kind for kind, wanted in ids_of_kind.items() if any(_share(wanted, ids) > 0 for ids in plain or possible)},
        {kind for kind, _, column in remembered if column in (ids.name for ids in possible)},
    ):
        if len(found := [kind for kind in fitting if kind]) == 1:
            return found[0]
    keys = [ids for ids in possible if ID_NAME.search(ids.name) and kind_in(ids.name)]
    if len(keys) == 1 and not options.like and not any(_share(wanted, keys[0]) for wanted in ids_of_kind.values()):
        kinds.append(kind_in(keys[0].name))  # a kind that no edge reaches
        return kinds[-1]
    name = source if is_path(source) else "A table of nodes"
    raise MindGCNError(
        f"{name} may hold any of the kinds {listing(kinds)}. Say which, as in --nodes {kinds[0]}=FILE, "
        "or give --one_kind if all nodes are of one kind."
    )


def kinds_at_end(
    where: str, column: str | None, ids: pl.Series, kinds: list[str], ids_of_kind: dict[str, list[pl.Series]]
) -> np.ndarray:
    """For each of the ids at one end of a table's edges, its place in `kinds`. A kind that is new is added there.

    `column` is None without a header. `ids_of_kind` are the columns that may hold each kind's ids.
    """
    by_id_name = [kind for kind, columns in ids_of_kind.items() if any(each.name == column for each in columns)]
    named = column and (kind_named_by(column, kinds) or (by_id_name[0] if len(by_id_name) == 1 else None))
    if named or not len(ids):
        return np.full(len(ids), kinds.index(named) if named else 0)
    holds = np.zeros((len(kinds), len(ids)), bool)
    for kind, columns in ids_of_kind.items():
        for each in columns:
            holds[kinds.index(kind)] |= positions(ids, each) >= 0
    holders = np.flatnonzero(holds.any(axis=1))
    if noun := kind_in(column or ""):  # numbers that occur in another kind's table say nothing, and words do
        are_numbers = not ids.cast(pl.Int64, strict=False).has_nulls()
        if are_numbers or holds.any(axis=0).mean() < 0.5:
            kinds.append(noun)
            return np.full(len(ids), len(kinds) - 1)
    if len(kinds) == 1 or (len(holders) == 1 and holds[holders[0]].mean() >= MOSTLY):
        return np.full(len(ids), holders[0] if len(holders) else 0)
    if (unclear := np.flatnonzero(holds.sum(axis=0) != 1)).size:
        rivals = [kind for kind, has in zip(kinds, holds[:, unclear[0]], strict=True) if has] or kinds
        raise MindGCNError(
            f"{where}: node {ids[int(unclear[0])]!r} may be of the kind {' or '.join(rivals)}. Name the columns after "
            f"the kinds that they hold, or say what the table joins, as in --edges {rivals[0]}:{rivals[-1]}=FILE."
        )
    return holds.argmax(axis=0)


def are_of_another_kind(ids: pl.Series, kind: str, ids_of_kind: dict[str, list[pl.Series]]) -> bool:
    """Whether this kind's table lists none of them, and another's lists most."""
    shares = {name: max((_share(ids, each) for each in own), default=0) for name, own in ids_of_kind.items()}
    return shares.get(kind) == 0 and max(shares.values()) >= MOSTLY


def likeliest_ids(columns: list[pl.Series], kind: str) -> list[pl.Series]:
    named = [ids for ids in columns if PLAIN_ID_NAME.fullmatch(ids.name) or kind_named_by(ids.name, [kind])]
    return named or columns


def _possible_ids(source: object, options: Options) -> list[pl.Series]:
    table = open_table(source, "nodes", options.names_in("label", "id"))
    stated = options.stated
    return read_rows(table, Reading(label=stated.label, id=stated.id), matrix_from=WIDE).possible_ids


def _share(wanted: pl.Series, among: pl.Series) -> float:
    return float(np.mean(positions(wanted, among) >= 0)) if len(wanted) else 0.0
