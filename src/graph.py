"""The graph as a plain value. Every reader returns one, and it is checked once, here."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .errors import MindGCNError
from .system.chunks import GrowingSparseArray, row_band, row_chunks

UNLABELLED = -1
EDGES_PER_BAND = 2**21

Matrix: TypeAlias = np.ndarray | sparse.csr_array
Scalar: TypeAlias = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Split:
    """Positions of the training, validation and test nodes."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray

    def parts(self) -> dict[str, np.ndarray]:
        return {"train": self.train, "val": self.val, "test": self.test}


@dataclass(frozen=True)
class Reading:
    """How a graph's tables were read: what the user stated, and what the reader could settle without doubt.

    Each field is a keyword of `load`, which describes it. The default states nothing.
    """

    source: str | None = None
    target: str | None = None
    id: str | None = None
    label: str | None = None
    weight: str | None = None
    ignore: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    unlabelled: tuple[str, ...] = ()
    task: str = "auto"
    rows_from: int | str | None = None
    edge_format: str = "auto"
    one_kind: bool = False
    allow_leak: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Reading":
        values: dict[str, Any] = {
            name: tuple(each) if isinstance(each, list) else each for name, each in stored.items()
        }
        return cls(**values)

    def stated(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}

    def filled_from(self, other: "Reading") -> "Reading":
        return replace(other, **self.stated())


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Nodes, edges, and what the source says about each node, before any preparation. Arrays may be memory-mapped.

    Attributes:
        adjacency: (N, N) float32. Entry [i, j] is the weight of the edge from i to j, as the source gave it.
        ids: (N,) in the type that the source gave them: numbers, or text in an object array.
        features: (N, F) float32, sparse or dense, with NaN for a missing value.
        feature_names: F names, or none if the columns have only positions.
        attributes: Columns of a node table, each (N,): float64 with NaN, or text in an object array with "" for blank.
        labels: (N,) class numbers or, for multi-label targets, (N, C) zeros and ones. UNLABELLED where not known.
        class_names: C names, in the type that the source gave them.
        splits: The splits that come with the source.
        notes: What the reader dropped, merged or decided, as sentences for the summary.
        reading: How its tables were read.
    """

    adjacency: sparse.csr_array
    ids: np.ndarray
    features: Matrix | None = None
    feature_names: tuple[str, ...] = ()
    attributes: Mapping[str, np.ndarray] = field(default_factory=dict)
    labels: np.ndarray | None = None
    class_names: tuple[Scalar, ...] = ()
    splits: tuple[Split, ...] = ()
    name: str = "graph"
    notes: tuple[str, ...] = ()
    reading: Reading = Reading()

    def __post_init__(self) -> None:
        problem = self._edge_problem() or self._node_problem() or self._label_problem() or self._split_problem()
        if problem:
            raise MindGCNError(f"{self.name}: {problem}")

    def __repr__(self) -> str:
        return f"<Graph {self.name}: {self.num_nodes:,} nodes, {self.num_edges:,} edges, {self.num_classes} classes>"

    @property
    def num_nodes(self) -> int:
        return len(self.ids)

    @property
    def num_edges(self) -> int:
        """Distinct undirected pairs, without self-loops."""
        return self.undirected.nnz // 2

    @property
    def num_classes(self) -> int:
        return len(self.class_names)

    @cached_property
    def id_texts(self) -> np.ndarray:
        """The ids as text, which is how nodes are matched, sorted and stored, whatever type they were given in."""
        if self.ids.dtype == object and set(map(type, self.ids)) == {str}:
            return self.ids
        return np.array(list(map(str if self.ids.dtype.kind in "iu" else text_of, self.ids.tolist())), dtype=object)

    @property
    def class_texts(self) -> tuple[str, ...]:
        return tuple(map(text_of, self.class_names))

    @property
    def multi_label(self) -> bool:
        return self.labels is not None and self.labels.ndim == 2

    @cached_property
    def labelled(self) -> np.ndarray:
        """(N,) true where a node has a label."""
        if self.labels is None:
            return np.zeros(self.num_nodes, bool)
        return (self.labels[:, 0] if self.labels.ndim == 2 else self.labels) != UNLABELLED

    @cached_property
    def undirected(self) -> sparse.csr_array:
        """The adjacency without self-loops and made symmetric. A pair given both ways takes the larger weight."""
        incoming, bands = sparse.csr_array(self.adjacency.T), GrowingSparseArray()
        for top, outgoing in row_chunks(self.adjacency, EDGES_PER_BAND):
            both_ways = outgoing.maximum(row_band(incoming, top, top + outgoing.shape[0]))
            bands.append(without_self_loops(both_ways, top))
        return bands.finish(self.num_nodes)

    def _edge_problem(self) -> str | None:
        if self.num_nodes == 0:
            return "it has no nodes. Check that this is the right file."
        if self.adjacency.shape != (self.num_nodes, self.num_nodes):
            return (
                f"the adjacency is {self.adjacency.shape} for {self.num_nodes} nodes. It needs a row and column each."
            )
        try:
            self.adjacency.check_format()  # the compiled kernels trust these indices
        except ValueError as error:
            return f"the adjacency is damaged ({error}). Export it again."
        weights = self.adjacency.data
        if weights.size and not (weights.min() >= 0 and weights.max() < np.inf):
            entry = np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[0]
            source = self.ids[np.searchsorted(self.adjacency.indptr, entry, side="right") - 1]
            target = self.ids[self.adjacency.indices[entry]]
            return f"the edge from {source} to {target} weighs {weights[entry]}. Weights must be finite and 0 or more."
        return None

    def _node_problem(self) -> str | None:
        distinct = set(self.id_texts) if self.ids.dtype == object else np.unique(self.ids)
        if len(distinct) != self.num_nodes:
            ids, counts = np.unique(self.id_texts, return_counts=True)
            return f"node {ids[counts > 1][0]!r} appears more than once. Give each node one id of its own."
        for what, values in {"features": self.features, "labels": self.labels, **self.attributes}.items():
            if values is not None and values.shape[0] != self.num_nodes:
                return f"{what} has {values.shape[0]} rows for {self.num_nodes} nodes. It needs one row per node."
        if self.features is None:
            return None
        if self.features.ndim != 2 or len(self.feature_names) not in (0, self.features.shape[1]):
            return f"features of shape {self.features.shape} need one column per feature, and a name for each or none."
        if isinstance(self.features, sparse.csr_array):
            try:
                self.features.check_format()
            except ValueError as error:
                return f"the features are damaged ({error}). Export them again."
        return None

    def _label_problem(self) -> str | None:
        if self.labels is None:
            return None
        largest = 1 if self.labels.ndim == 2 else self.num_classes - 1
        wrong_width = self.labels.ndim == 2 and self.labels.shape[1] != self.num_classes
        if wrong_width or self.labels.min() < UNLABELLED or self.labels.max() > largest:
            return f"the labels do not fit its {self.num_classes} classes. Export them again."
        return None

    def _split_problem(self) -> str | None:
        for split in self.splits:
            nodes = np.concatenate(list(split.parts().values()))
            if nodes.size and not 0 <= nodes.min() <= nodes.max() < self.num_nodes:
                return f"the split names nodes beyond the {self.num_nodes} there are. Use this graph's own split."
            repeated = np.flatnonzero(np.bincount(nodes) > 1)
            if repeated.size:
                return (
                    f"node {self.id_texts[repeated[0]]!r} is in the split twice. Put it in one of train, val and test."
                )
        return None


def as_scalar(value: Any) -> Scalar:
    """An id or a class as a plain Python value. Any type but a number or a truth value becomes text."""
    plain = value.item() if isinstance(value, np.number | np.bool_) else value
    return plain if type(plain) in (int, float, bool) else str(plain)


def text_of(value: Any) -> str:
    """An id or a class as text, which is the same for 3, 3.0 and "3"."""
    plain = as_scalar(value)
    return str(int(plain) if isinstance(plain, float) and plain.is_integer() else plain)


def numbered(count: int) -> np.ndarray:
    """The positions of that many nodes, as ids in text."""
    return np.array([str(position) for position in range(count)], dtype=object)


def dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def without_self_loops(rows: sparse.csr_array, first_node: int = 0) -> sparse.csr_array:
    """`rows` is an adjacency, or the band of one that starts at `first_node`."""
    loops = rows.diagonal(first_node)
    return sparse.csr_array(rows - sparse.diags(loops, first_node, rows.shape) if loops.any() else rows)
