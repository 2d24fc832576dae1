"""Puts the nodes of each kind, and the edges between them, together as one Graph with one numbering."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ...errors import MindGCNError
from ...graph import UNLABELLED, Graph, Kinds, Reading, Split
from ..arrays import as_csr
from ..options import COLUMN_ROLES, Options, one_or_several
from .edges import EdgeList
from .node_assembly import Nodes
from .relations import Relations, edge_fields
from .time_columns import check_undated, time_of_kind
from .times import Times, on_one_scale, time_notes


def graph_of(
    parts: dict[str, Nodes], edges: EdgeList, relations: Relations | None, reading: Reading, options: Options, name: str
) -> Graph:
    """The kinds follow each other in the order of `parts`, and the codes of `edges` lead to nodes in that numbering.

    The only kind of a graph is named "".
    """
    sizes = [len(part.ids) for part in parts.values()]
    count, first = sum(sizes), dict(zip(parts, np.cumsum([0, *sizes]).tolist(), strict=False))

    def spread(kind: str, values: np.ndarray) -> np.ndarray:
        if len(values) == count:
            return values
        blank = {"O": "", "f": np.nan}.get(values.dtype.kind, UNLABELLED)
        whole = np.full((count, *values.shape[1:]), blank, values.dtype)
        whole[first[kind] : first[kind] + len(values)] = values
        return whole

    parts, notes = _with_times(parts), [note for each in edges.tables for note in each.table.notes]
    if has_kinds := "" not in parts:
        notes.append(f"Kinds of node: {', '.join(f'{kind} ({len(part.ids):,})' for kind, part in parts.items())}.")
    notes += [f"{kind}: " * has_kinds + note for kind, part in parts.items() for note in part.notes]
    dated = {kind: part.times for kind, part in parts.items() if part.times}
    node_times, edge_times = _on_one_scale(list(dated.values()), edges)
    notes += time_notes(reading, has_edge_times=edge_times is not None) if dated else []
    fields = edge_fields(edges, count, edge_times, relations, notes)
    if dated:
        fields["times"] = np.fmax.reduce([*map(spread, dated, node_times)])

    remembered = tuple(f"{each.source or ''}:{each.name}:{each.target or ''}" for each in fields["relations"])
    reading = replace(reading, relations=remembered, spellings=options.spellings.settled())
    owner = next((kind for kind, part in parts.items() if part.labels), "")
    if has_kinds:
        labelled = owner or _remembered_kind(parts, options)
        reading = _with_kinds(reading, parts, owner, options.remembered.label if labelled else None)
        fields["kinds"] = Kinds(tuple(parts), np.repeat(np.arange(len(sizes), dtype=np.int16), sizes), labelled)
    if own := parts.get(owner):
        splits = [[nodes + first[owner] for nodes in split.parts().values()] for split in own.splits]
        fields["splits"] = tuple(Split(*each) for each in splits)
    if own and own.labels:
        fields["labels"], fields["class_names"] = spread(owner, own.labels.values), own.labels.class_names
        fields["label_columns"] = tuple(each._replace(name=_in_full(owner, each.name)) for each in own.labels.columns)
    ids = [part.ids for part in parts.values()]
    return Graph(
        ids=np.concatenate(ids, dtype=None if len({each.dtype for each in ids}) == 1 else object),
        attributes={
            _in_full(kind, column): spread(kind, values)
            for kind, part in parts.items()
            for column, values in part.attributes.items()
        },
        made_up_ids=tuple(kind for kind, part in parts.items() if part.has_made_up_ids),
        name=name,
        notes=tuple(notes),
        reading=reading,
        **fields | _features(parts),
    )


def _in_full(kind: str, column: str) -> str:
    return f"{kind}.{column}" if kind else column


def _with_times(parts: dict[str, Nodes]) -> dict[str, Nodes]:
    """Once one kind of node has times, so has every kind whose tables tell them. The labelled kind's must be named."""
    named, dated = next((part.times for part in parts.values() if part.times), None), dict(parts)
    for kind, part in parts.items():
        if kind and named and part.table and not part.labels:
            times = time_of_kind(part.attributes, named, part.table, part.times)
            if times and times is not part.times:
                note = f"The nodes are dated by {times.spelling.name}."
                dated[kind] = replace(part, times=times, notes=(*part.notes, note))
    return dated


def _on_one_scale(of_nodes: list[Times], edges: EdgeList) -> tuple[list[np.ndarray], np.ndarray | None]:
    """These times of nodes, and each edge's time if any has one."""
    for each in edges.tables:
        if (of_nodes or any(table.time for table in edges.tables)) and not each.time:
            check_undated(each.table, each.others, of_nodes)
    scaled = on_one_scale(of_nodes, [each.times for each in edges.details if each.times])
    if len(scaled) == len(of_nodes):
        return scaled, None
    of_edges = iter(scaled[len(of_nodes) :])
    times = np.concatenate([next(of_edges) if each.times else np.full(each.size, -np.inf) for each in edges.details])
    times[np.isnan(times)] = np.inf  # at a prediction, where every edge counts
    return scaled[: len(of_nodes)], times


def _remembered_kind(parts: dict[str, Nodes], options: Options) -> str | None:
    """The kind that a model predicts, for tables without its labels."""
    if not (options.seeks_label and (labels := options.remembered.names("label"))):
        return None
    if (kind := labels[0].partition(".")[0]) not in parts:
        raise MindGCNError(f"The model predicts nodes of the kind {kind}, and there are none. Add --nodes {kind}=FILE.")
    return kind


def _with_kinds(reading: Reading, parts: dict[str, Nodes], labelled: str, remembered_label: Any) -> Reading:
    """The reading with every kind's columns, each as `kind.column`."""

    def named(role: str) -> tuple[str, ...]:
        return tuple(f"{kind}.{name}" for kind, part in parts.items() for name in part.reading.names(role))

    roles: dict[str, Any] = {role: named(role) for role in (*COLUMN_ROLES, "allow_leak")}
    roles["ignore"] += reading.ignore
    roles["label"] = remembered_label if isinstance(remembered_label, str) else None
    if labelled:
        roles |= {name: getattr(parts[labelled].reading, name) for name in ("task", "unlabelled", "label_meanings")}
        roles["label"] = one_or_several([f"{labelled}.{name}" for name in parts[labelled].reading.names("label")])
    return replace(reading, id=None, kinds=tuple(parts), kind_ids=named("id"), **roles)


def _features(parts: dict[str, Nodes]) -> dict[str, Any]:
    """Each kind's matrix in its own rows and columns. The whole is sparse, since other kinds have nothing there."""
    if "" in parts:
        return {"features": parts[""].features, "feature_names": parts[""].feature_names}
    if all(part.features is None for part in parts.values()):
        return {}
    blocks = [
        sparse.csr_array((len(part.ids), 0), dtype=np.float32) if part.features is None else as_csr(part.features)
        for part in parts.values()
    ]
    names = [
        f"{kind}.{name}"
        for (kind, part), block in zip(parts.items(), blocks, strict=True)
        for name in part.feature_names or (f"feature {place}" for place in range(block.shape[1]))
    ]
    return {"features": as_csr(sparse.block_diag(blocks, format="csr")), "feature_names": tuple(names)}
