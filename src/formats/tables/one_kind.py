"""Two kinds of node that are each numbered by themselves must not be read as one."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ..names import name_two_kinds, named_pairs, words_of
from .edges import EdgeList
from .ends import Ends
from .kind_words import kind_in
from .numbering import Numbering, numbering_of


def counted_twice(edges: EdgeList, places: Iterable[int]) -> list[tuple[list[int], Numbering]]:
    """Those of these tables whose columns seem to count through two kinds, and that nothing declares to be one.

    The parts of one table are judged together, since a part of a sorted list holds only its first starts.
    """
    parts: dict[tuple, list[int]] = {}
    for place in places:
        each = edges.tables[place]
        if not (each.given.end_kinds or each.by_position or named_pairs(each.header or ())):
            parts.setdefault((each.given.relation_name, each.header), []).append(place)
    found = [(own, numbering_of(edges, own)) for own in parts.values()]
    return [(own, numbering) for own, numbering in found if numbering and numbering.counts_twice]


def check_numberings(edges: EdgeList, doubts: list[tuple[list[int], Numbering]], *, of_kinds: bool) -> None:
    """`of_kinds` says that the graph has several kinds in any case, so that --one_kind is no answer."""
    if doubts:
        each = edges.tables[doubts[0][0][0]]
        raise MindGCNError(
            f"{each.table.name}: the two ends of its edges count up to different numbers, as users and items do, so "
            f"the same number may be one node or two. {_ways_out(each.header, of_kinds=of_kinds)}"
        )


def check_headers(edges: EdgeList) -> None:
    named = [
        (each.table.name, end, edges.ids_at(place, side))
        for place, each in enumerate(edges.tables)
        if (header := each.header) and name_two_kinds(*header)
        for side, end in enumerate(header)
    ]
    for (where, one, its_ids), (_, other, other_ids) in combinations(named, 2):
        numbers = edges.ids[np.intersect1d(its_ids, other_ids)].cast(pl.Int64, strict=False).drop_nulls()
        if len(numbers) and name_two_kinds(one, other):
            raise one_or_two_kinds(where, (one, other), numbers[0])


def one_or_two_kinds(where: str, ends: Ends, shared: object) -> MindGCNError:
    return MindGCNError(
        f"{where}: {ends[0]} {shared} and {ends[1]} {shared} may be one node, or two of different kinds. "
        + _ways_out(ends)
    )


def _ways_out(header: Ends | None, *, of_kinds: bool = False) -> str:
    kinds = [kind_in(end) or "_".join(words_of(end)) for end in header or ()]
    kinds = kinds if len(set(filter(None, kinds))) == 2 else ["user", "item"]
    as_one = f"--edges {kinds[0]}:{kinds[0]}=FILE" if of_kinds else "--one_kind"
    return f"Give {as_one} if they are one, or --edges {':'.join(kinds)}=FILE if they are two."
