"""Joins the nodes of each kind, and the edges between them, into one Graph with one numbering."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ...errors import MindGCNError
from ...graph import UNLABELLED, Graph, Kinds, Reading, Split
from ..arrays import as_csr
from ..options import COLUMN_ROLES
from .edges import EdgeList
from .node_assembly import Nodes, timed
from .relations import RelationKey, as_remembered, edge_fields


def joined(
    parts: dict[str, Nodes],
    edges: EdgeList,
    relations: tuple[Sequence[RelationKey], np.ndarray],
    reading: Reading,
    *,
    like: Reading,
    name: str,
    notes: list[str],
) -> Graph:
    """The kinds follow each other in the order of `parts`, and the pairs of `edges` are nodes in that numbering."""
    sizes = [len(part.ids) for part in parts.values()]
    count, first = sum(sizes), dict(zip(parts, np.cumsum([0, *sizes]).tolist(), strict=False))

    def spread(kind: str, values: np.ndarray, blank: Any) -> np.ndarray:
        whole = np.full((count, *values.shape[1:]), blank, values.dtype)
        whole[first[kind] : first[kind] + len(values)] = values
        return whole

    notes.append(f"Kinds of node: {', '.join(f'{kind} ({size:,})' for kind, size in zip(parts, sizes, strict=True))}.")
    notes += [f"{kind}: {note}" for kind, part in parts.items() for note in part.notes]
    dated = {kind: part.times for kind, part in parts.items() if part.times}
    node_times, edge_times = timed(list(dated.values()), edges, reading, notes)
    all_nodes = np.arange(count, dtype=np.int32)
    fields = edge_fields(replace(edges, id_of_code=all_nodes), all_nodes, count, edge_times, relations, notes)
    if dated:
        fields["times"] = np.fmax.reduce([spread(*each, np.nan) for each in zip(dated, node_times, strict=True)])

    labelled = next((kind for kind, part in parts.items() if part.labels is not None), None)
    reading = _in_full(reading, parts, as_remembered(fields["relations"]))
    if labelled and (own := parts[labelled].labels):
        names = tuple(f"{labelled}.{label}" for label in own.reading.names("label"))
        fields |= {
            "labels": spread(labelled, own.values, np.nan if own.values.dtype.kind == "f" else UNLABELLED),
            "class_names": own.class_names,
            "label_columns": tuple(each._replace(name=f"{labelled}.{each.name}") for each in own.columns),
            "splits": tuple(
                Split(*(nodes + first[labelled] for nodes in split.parts().values()))
                for split in parts[labelled].splits
            ),
        }
        settled = {name: getattr(own.reading, name) for name in ("task", "unlabelled", "label_meanings")}
        reading = replace(reading, label=names if own.columns else names[0], **settled)
    elif like.label and not reading.predicts_links:
        labelled = like.names("label")[0].partition(".")[0]
        reading = replace(reading, label=like.label if isinstance(like.label, str) else None)
        if labelled not in parts:
            raise MindGCNError(
                f"The model predicts nodes of the kind {labelled}, and there are none. Add --nodes {labelled}=FILE."
            )
    attributes = {
        f"{kind}.{column}": spread(kind, values, "" if values.dtype == object else np.nan)
        for kind, part in parts.items()
        for column, values in part.attributes.items()
    }
    kinds = Kinds(tuple(parts), np.repeat(np.arange(len(sizes), dtype=np.int16), sizes), labelled)
    ids = [part.ids for part in parts.values()]
    return Graph(
        ids=np.concatenate(ids, dtype=None if len({each.dtype for each in ids}) == 1 else object),
        attributes=attributes,
        kinds=kinds,
        made_up_ids=tuple(kind for kind, part in parts.items() if part.has_made_up_ids),
        name=name,
        notes=tuple(notes),
        reading=reading,
        **fields | _features(parts),
    )


def _in_full(reading: Reading, parts: dict[str, Nodes], relations: tuple[str, ...]) -> Reading:
    """The reading with every kind's columns, each as `kind.column`."""

    def named(role: str) -> tuple[str, ...]:
        return tuple(f"{kind}.{name}" for kind, part in parts.items() for name in part.reading.names(role))

    roles: dict[str, Any] = {role: named(role) for role in (*COLUMN_ROLES, "allow_leak")}
    roles["ignore"] += reading.ignore
    return replace(reading, id=None, label=None, kinds=tuple(parts), kind_ids=named("id"), relations=relations, **roles)


def _features(parts: dict[str, Nodes]) -> dict[str, Any]:
    """Each kind's matrix in its own rows and columns. The whole is sparse, since other kinds have nothing there."""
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
