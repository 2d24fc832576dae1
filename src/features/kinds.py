"""Several kinds of node in one graph. A graph with one kind is the special case whose kind has no name."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..graph import Graph, Matrix
from .lookup import mismatch

ONE_KIND = ""


@dataclass(frozen=True, eq=False)
class NodeKinds:
    """One feature for each kind of node."""

    kinds: list[str]

    @property
    def names(self) -> list[str]:
        return [f"kind = {kind}" for kind in self.kinds]

    @property
    def filled(self) -> float:
        return 1

    def encode(self, graph: Graph) -> Iterator[Matrix]:
        yield np.column_stack([is_of_kind(graph, kind) for kind in self.kinds]).astype(np.float32)


def kind_names(graph: Graph) -> list[str]:
    return sorted(graph.kinds.names) if graph.kinds else [ONE_KIND]


def kind_of(graph: Graph, node: int) -> str:
    return graph.kinds.names[graph.kinds.of_node[node]] if graph.kinds else ONE_KIND


def is_of_kind(graph: Graph, kind: str) -> np.ndarray:
    if kind == ONE_KIND:
        return np.ones(graph.num_nodes, bool)
    if graph.kinds is None:
        raise mismatch(graph, f"nodes of the kind {kind!r}, and this graph has no kinds")
    return np.array([name == kind for name in graph.kinds.names])[graph.kinds.of_node]


def of_kind(graph: Graph, kind: str) -> Graph:
    """The nodes of one kind, with their own columns and no edges. There must be some."""
    if kind == ONE_KIND:
        return graph
    rows, kinds = np.flatnonzero(is_of_kind(graph, kind)), sorted(kind_names(graph), key=len, reverse=True)

    def is_own(column: str) -> bool:
        return next((name for name in kinds if column.startswith(f"{name}.")), kind) == kind

    features: Any = None if graph.features is None else graph.features[rows]
    places = [place for place, name in enumerate(graph.feature_names) if is_own(name)]
    if graph.feature_names:
        features = features[:, places] if places else None
    # The user may name a column with or without its kind.
    stated: Any = {flag: getattr(graph.reading, flag) for flag in ("numbers", "categories", "text")}
    stated = {flag: (*names, *(f"{kind}.{name}" for name in names)) for flag, names in stated.items()}
    return Graph(
        sparse.csr_array((len(rows), len(rows)), dtype=np.float32),
        np.arange(len(rows)),
        features,
        tuple(graph.feature_names[place] for place in places),
        {name: values[rows] for name, values in graph.attributes.items() if is_own(name)},
        name=graph.name,
        reading=replace(graph.reading, **stated),
    )
