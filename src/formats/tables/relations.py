"""Which relation each edge belongs to, and the parts of a Graph that come from its edges."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...errors import MindGCNError
from ...graph import EdgeTable, Reading, Relation, sum_of
from ...system.wording import listing
from .edge_columns import stacked_columns
from .edges import EdgeList, build_adjacency, renumbered
from .table import counted


class RelationKey(NamedTuple):
    """The kinds are "" in a graph of one kind."""

    source: str
    name: str
    target: str

    @classmethod
    def from_text(cls, text: str) -> "RelationKey":
        """As a Reading holds it. A name may hold colons, and a kind may not."""
        source, _, rest = text.partition(":")
        name, _, target = rest.rpartition(":")
        return cls(source, name, target)


Relations = tuple[list[RelationKey], np.ndarray]  # in order of their names, and each edge's place among them


def edge_fields(
    edges: EdgeList, nodes: int, times: np.ndarray | None, relations: Relations | None, notes: list[str]
) -> dict[str, Any]:
    """`adjacency`, `relations` and `edges`, from edges whose codes lead to nodes."""
    made: list[Relation] = []
    if relations is None:
        adjacency = build_adjacency(edges, nodes)
    else:
        keys, of_edge = relations
        by_relation = np.split(np.argsort(of_edge, kind="stable"), np.bincount(of_edge, minlength=len(keys)).cumsum())
        for key, rows in zip(keys, by_relation, strict=False):
            weights = None if edges.weights is None else edges.weights[rows]
            own = build_adjacency(replace(edges, pairs=edges.pairs[rows], weights=weights), nodes)
            made.append(Relation(key.name, key.source or None, key.target or None, own))
        adjacency = sum_of(made) if made else sparse.csr_array((nodes, nodes), dtype=np.float32)
        notes += [f"Relations: {listing([_described(relation) for relation in made], 12)}."] if made else []
    merged = "Repeated edges, counted once" if edges.weights is None else "Repeated edges, added up, or of weight 0"
    notes += counted(len(edges.pairs) - (sum(each.adjacency.nnz for each in made) or adjacency.nnz), merged)
    notes += counted(np.count_nonzero(adjacency.diagonal()), "Self-loops")
    table, columns = (
        None,
        stacked_columns([each.columns for each in edges.details], [each.size for each in edges.details]),
    )
    if times is not None or columns:
        places = relations[1] if relations and made else None
        table = EdgeTable(edges.id_of_code[edges.pairs], times, edges.weights, places, columns)
    return {"adjacency": adjacency, "relations": tuple(made), "edges": table}


def relations_within_one_kind(edges: EdgeList, like: Reading | None) -> Relations | None:
    """None for one relation. A model that was trained on one takes all edges for that."""
    has_several = like.relations if like else len({name for each in edges.details for name in each.names}) > 1
    if not has_several:
        return None
    return named_relations(edges, [""], np.zeros((len(edges.pairs), 2), np.int8), like)


def named_relations(
    edges: EdgeList, kinds: Sequence[str], kinds_of_edge: np.ndarray, like: Reading | None
) -> Relations:
    """`kinds_of_edge` is (E, 2) places in `kinds`."""
    named = [(source, name) for source, each in zip(edges.tables, edges.details, strict=True) for name in each.names]
    shape, firsts = (len(named), len(kinds), len(kinds)), np.cumsum([0, *(len(each.names) for each in edges.details)])
    of_tables = [
        np.broadcast_to(first + each.places, each.size) for first, each in zip(firsts, edges.details, strict=False)
    ]
    codes, of_edge = renumbered(np.ravel_multi_index((np.concatenate(of_tables), *kinds_of_edge.T), shape))
    groups, starts, ends = np.unravel_index(codes, shape)
    found = [
        RelationKey(kinds[start], named[group][1], kinds[end])
        for group, start, end in zip(groups, starts, ends, strict=True)
    ]
    uses = Counter(key.name for key in set(found))
    remembered = [RelationKey.from_text(text) for text in like.relations] if like else []
    keys = [_with_own_name(key, uses[key.name] > 1, remembered) for key in found]
    given = set(keys)
    for place, (key, group) in enumerate(zip(keys, groups, strict=True)):
        alike = [each for each in remembered if (each.source, each.target) == (key.source, key.target)]
        if alike and key not in alike and not (source := named[group][0]).relation:
            if len(alike) > 1 or alike[0] in given:
                raise MindGCNError(
                    f"The model knows no relation {key.name!r}, only {listing([each.name for each in alike])}. "
                    f"Say which {source.table.name} holds, as in --edges {alike[0].name}=FILE."
                )
            keys[place] = alike[0]
    distinct = sorted(set(keys), key=lambda key: key.name)
    return distinct, np.array([*map(distinct.index, keys)], np.int16)[of_edge]


def _with_own_name(key: RelationKey, is_shared: bool, remembered: list[RelationKey]) -> RelationKey:
    """A name that is missing, or that serves between other kinds too, gains the names of the kinds."""
    longer = key._replace(name="_".join(filter(None, (key.source, key.name, key.target))) or "edges")
    return key if key in remembered or (key.name and not is_shared and longer not in remembered) else longer


def _described(relation: Relation) -> str:
    between = f"{relation.source} to {relation.target}, " if relation.source else ""
    return f"{relation.name} ({between}{relation.adjacency.nnz:,} edges)"
