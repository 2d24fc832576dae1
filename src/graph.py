"""The graph as a plain value. Every reader returns one, and it is checked once, here."""

import json
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from .errors import MindGCNError
from .system.chunks import GrowingSparseArray, row_band, row_chunks

UNLABELLED = -1
DAY = 86_400  # seconds, in which dates are held
EDGES_PER_BAND = 2**21

Matrix: TypeAlias = np.ndarray | sparse.csr_array
Scalar: TypeAlias = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Split:
    """The training, validation and test examples. Those of a graph's own splits are positions of nodes."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray

    def parts(self) -> dict[str, np.ndarray]:
        return {"train": self.train, "val": self.val, "test": self.test}


@dataclass(frozen=True, eq=False)
class Kinds:
    """Several kinds of node. `of_node` is (N,) places in `names`, and `labelled` the kind whose label is predicted."""

    names: tuple[str, ...]
    of_node: np.ndarray
    labelled: str | None = None

    def nodes(self, name: str) -> np.ndarray:
        return np.flatnonzero(self.of_node == self.names.index(name))


@dataclass(frozen=True, eq=False)
class Relation:
    """One kind of edge, from the kind of node `source` to `target`. Those are None in a graph of one kind."""

    name: str
    source: str | None
    target: str | None
    adjacency: sparse.csr_array  # (N, N), in the numbering of the whole graph


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """Every edge as it was listed, repeats included. Each array has a row per edge.

    Attributes:
        ends: (E, 2) nodes.
        times: On the scale of `Graph.times`, or None if no edge has one. An edge from a table without times has
            always been there, at -inf.
        weights: None where repeated edges count once.
        relations: Places in `Graph.relations`, or None if that is empty.
        columns: All else that is known of the edges, in the types of `Graph.attributes`.
    """

    ends: np.ndarray
    times: np.ndarray | None = None
    weights: np.ndarray | None = None
    relations: np.ndarray | None = None
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)

    def arrays(self) -> dict[str, Any]:
        """Those that it has beside `columns`, by the name of their field."""
        return {name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)}

    def rows(self, kept: np.ndarray) -> "EdgeTable":
        columns = {name: values[kept] for name, values in self.columns.items()}
        return EdgeTable(**{name: values[kept] for name, values in self.arrays().items()}, columns=columns)

    def among(self, places: np.ndarray) -> "EdgeTable":
        """The edges under new numbers for the nodes, (N,), without those at a node whose number is -1."""
        ends = places[self.ends]
        return replace(self, ends=ends).rows((ends >= 0).all(axis=1))

    def adjacency(self, nodes: int) -> sparse.csr_array:
        adjacency = merged(self.ends[:, 0], self.ends[:, 1], self.weights, (nodes, nodes)).astype(np.float32)
        adjacency.eliminate_zeros()
        return adjacency


class LabelColumn(NamedTuple):
    """One of several targets. A quantity has no class names."""

    name: str
    class_names: tuple[Scalar, ...]


@dataclass(frozen=True)
class Reading:
    """How a graph's tables were read: what the user stated, and what the reader could settle without doubt.

    The default states nothing. `load` describes the fields, which are its keywords, apart from the last five. Those
    hold the kinds of node, their columns of ids as `kind.column`, the relations as `source:name:target`, whether the
    edges came from tables that named neither their ends nor the kinds of those, and for each of several label columns
    its task followed by the values that mean no label in it.
    `spellings` has an entry `column=word` for all that is known of how a column spells its numbers or dates.
    """

    source: str | None = None
    target: str | None = None
    id: str | None = None
    label: str | tuple[str, ...] | None = None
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
    time: str | None = None
    edge_time: str | None = None
    relation: str | None = None
    spellings: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    kind_ids: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    unnamed_ends: bool = False
    label_meanings: tuple[tuple[str, ...], ...] = ()

    def names(self, role: str) -> tuple[str, ...]:
        """The columns in a field such as `label` or `ignore`, whether it holds none, one or several."""
        value = getattr(self, role) or ()
        return (value,) if isinstance(value, str) else value

    def of_label(self, name: str) -> "Reading":
        """The reading as it would be if this one of several label columns were the only one."""
        meanings = dict(zip(self.names("label"), self.label_meanings, strict=False))
        task, *unlabelled = meanings.get(name, (self.task,))
        return replace(self, label=name, task=task, unlabelled=self.unlabelled or (*unlabelled,), label_meanings=())

    @property
    def times_are_dates(self) -> bool:
        """Whether the times of nodes or edges are seconds since 1970, and not plain steps."""
        columns = (entry.removesuffix("=time") for entry in self.spellings if entry.endswith("=time"))
        return any(f"{column}=dates" in self.spellings for column in columns)

    def as_json(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self)))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Reading":
        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list) else value

        return cls(**{name: frozen(value) for name, value in stored.items()})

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
        ids: (N,) in the type that the source gave them: numbers, or text in an object array. Each kind has its own.
        features: (N, F) float32, sparse or dense, with NaN for a missing value.
        feature_names: F names, or none if the columns have only positions.
        attributes: Columns of a node table, each (N,): float64 with NaN, or text in an object array with "" for blank.
        labels: (N,) class numbers or, for multi-label targets, (N, C) zeros and ones. UNLABELLED where not known.
            A quantity is (N,) float64 with NaN where not known, and has no class names.
            With `label_columns` it is (N, T) float64, and holds numbers or class numbers, with NaN where not known.
        class_names: C names, in the type that the source gave them.
        splits: The splits that come with the source.
        notes: What the reader dropped, merged or decided, as sentences for the summary.
        reading: How its tables were read.
        times: (N,) float64 with NaN for a blank, by which the nodes are split. Dates are seconds since 1970.
        edges: The rows that `adjacency` sums up. None if they have neither times nor columns, and so add nothing.
        kinds: None for one kind of node. With several, columns are named `kind.column` and blank on other kinds.
        relations: The kinds of edge, whose sum is `adjacency`. Empty for one kind of node with one kind of edge.
        made_up_ids: The kinds whose nodes had no ids, so that the reader numbered them. "" is a graph's only kind.
        label_columns: The T targets, if there are several. They hold the class names in place of `class_names`.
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
    times: np.ndarray | None = None
    edges: EdgeTable | None = None
    kinds: Kinds | None = None
    relations: tuple[Relation, ...] = ()
    made_up_ids: tuple[str, ...] = ()
    label_columns: tuple[LabelColumn, ...] = ()

    def __post_init__(self) -> None:
        problem = self._matrix_problem() or self._edge_problem() or self._kind_problem()
        problem = (
            problem
            or self._edge_table_problem()
            or self._node_problem()
            or self._label_problem()
            or self._split_problem()
        )
        if problem:
            raise MindGCNError(f"{self.name}: {problem}")

    def __repr__(self) -> str:
        return f"<Graph {self.name}: {self.num_nodes:,} nodes, {self.num_edges:,} edges, {self.target_text}>"

    @property
    def target_text(self) -> str:
        if self.label_columns:
            return f"{len(self.label_columns)} targets"
        return "a number to predict" if self.has_numbers else f"{self.num_classes} classes"

    @property
    def num_nodes(self) -> int:
        return len(self.ids)

    @property
    def num_edges(self) -> int:
        """Distinct undirected pairs, without self-loops."""
        return self.undirected.nnz // 2

    @property
    def degrees(self) -> np.ndarray:
        """(N,) distinct neighbours, whatever the direction and weight of the edges."""
        return np.diff(self.undirected.indptr)

    @property
    def num_classes(self) -> int:
        return len(self.class_names)

    @cached_property
    def id_texts(self) -> np.ndarray:
        """The ids as text, which is how nodes are matched, sorted and stored, whatever type they were given in.

        With several kinds of node they are `kind:id`.
        """
        if self.kinds is None:
            return self.own_id_texts
        return np.array([f"{name}:" for name in self.kinds.names], object)[self.kinds.of_node] + self.own_id_texts

    @cached_property
    def own_id_texts(self) -> np.ndarray:
        """The ids as text, without their kind."""
        if self.ids.dtype == object and set(map(type, self.ids)) == {str}:
            return self.ids
        return np.array(list(map(str if self.ids.dtype.kind in "iu" else text_of, self.ids.tolist())), dtype=object)

    @property
    def has_given_id(self) -> np.ndarray:
        """(N,) true where the source named the node. A row number says nothing about the same row of another graph."""
        if self.kinds is None:
            return np.full(self.num_nodes, not self.made_up_ids)
        return ~np.isin(self.kinds.names, self.made_up_ids)[self.kinds.of_node]

    def id_columns(self, nodes: Any = slice(None), in_text: bool = False) -> dict[str, np.ndarray]:
        """The columns that name these nodes in a table of results."""
        ids = {"id": (self.own_id_texts if in_text else self.ids)[nodes]}
        if self.kinds is None:
            return ids
        return {"kind": np.array(self.kinds.names, object)[self.kinds.of_node[nodes]]} | ids

    @property
    def has_numbers(self) -> bool:
        """Whether the labels are a single quantity."""
        return self.labels is not None and self.labels.dtype.kind == "f" and not self.label_columns

    @property
    def class_texts(self) -> tuple[str, ...]:
        return tuple(map(text_of, self.class_names))

    @cached_property
    def labelled(self) -> np.ndarray:
        """(N,) true where a node has a label, or one of several."""
        if self.labels is None:
            return np.zeros(self.num_nodes, bool)
        if self.labels.dtype.kind == "f":
            return ~np.isnan(self.labels).reshape(self.num_nodes, -1).all(axis=1)
        return (self.labels[:, 0] if self.labels.ndim == 2 else self.labels) != UNLABELLED

    @cached_property
    def by_target(self) -> dict[str, "Graph"]:
        """For each of several targets, this graph with that column as its only label. All else is shared."""
        graphs = {}
        for place, (name, class_names) in enumerate(self.label_columns):
            values, reading = np.array(np.asarray(self.labels)[:, place]), self.reading.of_label(name)
            known, has_classes = ~np.isnan(values), bool(class_names) or reading.task == "classes"
            graphs[name] = copy(self)  # unlike `replace`, it neither checks the graph again nor forgets what is cached
            vars(graphs[name]).update(
                labels=np.where(known, values, UNLABELLED).astype(np.int32) if has_classes else values,
                class_names=class_names,
                label_columns=(),
                reading=replace(reading, task="classes" if has_classes else "numbers"),
                labelled=known,
                undirected=self.undirected,
            )
        return graphs

    @cached_property
    def undirected(self) -> sparse.csr_array:
        """The adjacency without self-loops and made symmetric. A pair given both ways takes the larger weight."""
        incoming, bands = sparse.csr_array(self.adjacency.T), GrowingSparseArray()
        for top, outgoing in row_chunks(self.adjacency, EDGES_PER_BAND):
            both_ways = outgoing.maximum(row_band(incoming, top, top + outgoing.shape[0]))
            bands.append(without_self_loops(both_ways, top))
        return bands.finish(self.num_nodes)

    @property
    def has_edge_times(self) -> bool:
        return self.edges is not None and self.edges.times is not None

    def first_times(self, pairs: np.ndarray) -> np.ndarray:
        """When each of these (P, 2) pairs, which all have an edge, was first linked in either direction."""
        assert self.edges is not None
        counts, as_key = slice(None) if self.edges.weights is None else self.edges.weights > 0, [self.num_nodes, 1]
        keys, places = np.unique(np.sort(self.edges.ends[counts], axis=1) @ as_key, return_inverse=True)
        earliest = np.full(len(keys), np.inf)
        np.minimum.at(earliest, places, self._times_of_rows[counts])
        return earliest[np.searchsorted(keys, np.sort(pairs, axis=1) @ as_key)]

    def known_at(self, nodes: np.ndarray) -> "Graph":
        """The graph without any edge, or share of a weight, from after the latest of these nodes."""
        return self.until(self.latest_time(nodes))

    def latest_time(self, nodes: np.ndarray) -> float:
        """The end of these nodes' period. It is infinite if they have no times."""
        if self.times is None or np.isnan(self.times[nodes]).all():
            return np.inf
        return float(np.nanmax(self.times[nodes]))

    def until(self, time: float) -> "Graph":
        """The graph with only the edges of that time or earlier. Later nodes stay in their places, without edges."""
        if not (self.edges and self.has_edge_times):
            if self.times is None or (is_there := ~(self.times > time)).all():
                return self
            edges = self.edges and self.edges.rows(is_there[self.edges.ends].all(axis=1))
            return self.with_adjacencies(lambda matrix: _among(matrix, is_there), edges=edges)
        if (kept := self._times_of_rows <= time).all():
            return self
        edges = self.edges.rows(kept)
        bare = replace(edges, columns={})
        relations = tuple(
            replace(relation, adjacency=bare.rows(np.asarray(edges.relations) == place).adjacency(self.num_nodes))
            for place, relation in enumerate(self.relations)
        )
        adjacency = sum_of(relations) if relations else edges.adjacency(self.num_nodes)
        return replace(self, adjacency=adjacency, edges=edges, relations=relations)

    def period_of(self, nodes: np.ndarray) -> tuple["Graph", np.ndarray]:
        """`known_at` without the later nodes too, and the places of the given nodes in that smaller graph."""
        time = self.latest_time(nodes)
        graph = self.until(time)
        if self.times is None or not (self.times > time).any():
            return graph, nodes
        kept = np.flatnonzero(~(self.times > time))
        return graph.subgraph(kept), np.searchsorted(kept, nodes)

    def subgraph(self, nodes: np.ndarray) -> "Graph":
        """These nodes, in this order, and the edges among them. It has no splits."""
        by_node = {name: getattr(self, name) for name in ("ids", "features", "labels", "times")}
        places = np.full(self.num_nodes, -1, np.int32)
        places[nodes] = np.arange(len(nodes))
        return self.with_adjacencies(
            lambda matrix: matrix[nodes][:, nodes].sorted_indices(),
            **{name: values[nodes] for name, values in by_node.items() if values is not None},
            attributes={name: values[nodes] for name, values in self.attributes.items()},
            kinds=self.kinds and replace(self.kinds, of_node=self.kinds.of_node[nodes]),
            splits=(),
            edges=self.edges and self.edges.among(places),
        )

    def with_adjacencies(
        self, change: Callable[[sparse.csr_array], Any], edges: EdgeTable | None, **others: Any
    ) -> "Graph":
        """With this change to the adjacency and to that of each relation, and the table of edges that goes with it."""
        relations = tuple(replace(relation, adjacency=change(relation.adjacency)) for relation in self.relations)
        return replace(self, adjacency=change(self.adjacency), relations=relations, edges=edges, **others)

    @cached_property
    def _times_of_rows(self) -> np.ndarray:
        """An edge is no older than the nodes that it joins."""
        assert self.edges is not None and self.edges.times is not None
        ends = () if self.times is None else self.times[self.edges.ends.T]
        return np.fmax.reduce([self.edges.times, *ends])

    def _matrix_problem(self) -> str | None:
        """The compiled kernels trust these indices."""
        matrices = [("the adjacency", self.adjacency), ("the matrix of features", self.features)]
        for what, matrix in matrices + [(f"the relation {each.name}", each.adjacency) for each in self.relations]:
            try:
                if isinstance(matrix, sparse.csr_array):
                    matrix.check_format()
            except ValueError as error:
                return f"{what} is damaged ({error}). Export it again."
        return None

    def _kind_problem(self) -> str | None:
        kinds, names = self.kinds, {None} if self.kinds is None else set(self.kinds.names)
        if kinds is not None:
            codes = kinds.of_node
            if codes.shape != (self.num_nodes,) or codes.min() < 0 or codes.max() >= len(names):
                return f"the kinds of its nodes do not fit the {len(names)} that it names. Export them again."
        for relation in self.relations:
            if relation.adjacency.shape != self.adjacency.shape or not {relation.source, relation.target} <= names:
                return f"the relation {relation.name} does not fit its nodes. Export it again."
        return None

    def _edge_table_problem(self) -> str | None:
        if (edges := self.edges) is None or not edges.ends.size:
            return None
        lengths = set(map(len, (*edges.arrays().values(), *edges.columns.values())))
        if len(lengths) > 1 or not 0 <= edges.ends.min() <= edges.ends.max() < self.num_nodes:
            return "the times or columns of its edges do not fit the edges. Export them again."
        return None

    def _edge_problem(self) -> str | None:
        if self.num_nodes == 0:
            return "it has no nodes. Check that this is the right file."
        if self.adjacency.shape != (self.num_nodes, self.num_nodes):
            return (
                f"the adjacency is {self.adjacency.shape} for {self.num_nodes} nodes. It needs a row and column each."
            )
        weights = self.adjacency.data
        if weights.size and not (weights.min() >= 0 and weights.max() < np.inf):
            entry = np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[0]
            source, target = (self.ids[node] for node in ends_of(self.adjacency, entry))
            return f"the edge from {source} to {target} weighs {weights[entry]}. Weights must be finite and 0 or more."
        return None

    def _node_problem(self) -> str | None:
        distinct = set(self.id_texts) if self.ids.dtype == object or self.kinds else np.unique(self.ids)
        if len(distinct) != self.num_nodes:
            ids, counts = np.unique(self.id_texts, return_counts=True)
            return f"node {ids[counts > 1][0]!r} appears more than once. Give each node one id of its own."
        by_node = {"features": self.features, "labels": self.labels, "times": self.times}
        for what, values in (*by_node.items(), *self.attributes.items()):
            if values is not None and values.shape[0] != self.num_nodes:
                return f"{what} has {values.shape[0]} rows for {self.num_nodes} nodes. It needs one row per node."
        features = self.features
        if features is not None and (features.ndim != 2 or len(self.feature_names) not in (0, features.shape[1])):
            return f"features of shape {features.shape} need one column per feature, and a name for each or none."
        return None

    def _label_problem(self) -> str | None:
        if self.labels is None:
            return None
        if self.label_columns:
            fits = self.labels.shape[1:] == (len(self.label_columns),) and self.labels.dtype.kind == "f"
            fits = fits and not self.class_names and all(map(_fits_column, self.labels.T, self.label_columns))
            return None if fits else f"the labels do not fit its {self.target_text}. Export them again."
        if self.has_numbers:
            fits = self.labels.ndim == 1 and not self.class_names and not np.isinf(self.labels).any()
            return None if fits else "a quantity needs one finite number or NaN for each node, and no class names."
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


def _fits_column(values: np.ndarray, column: LabelColumn) -> bool:
    known = values[~np.isnan(values)]
    return bool((np.isin(known, range(len(column.class_names))) if column.class_names else np.isfinite(known)).all())


def merged(sources: Any, targets: Any, weights: np.ndarray | None, shape: tuple[int, int]) -> sparse.csr_array:
    """The matrix of these edges. Repeated ones add up their weights or, without any, count once."""
    values = np.ones(len(sources), bool) if weights is None else weights  # true plus true is true
    return sparse.csr_array((values, (sources, targets)), shape)


def sum_of(relations: Sequence[Relation]) -> sparse.csr_array:
    """The adjacency of all these relations together. They are added in halves, so that many take no quadratic time."""
    if len(relations) == 1:
        return relations[0].adjacency
    return sum_of(relations[::2]) + sum_of(relations[1::2])


def _among(edges: sparse.csr_array, is_kept: np.ndarray) -> sparse.csr_array:
    """Only the edges whose two ends are both kept."""
    edges = edges.copy()
    edges.data *= np.repeat(is_kept, np.diff(edges.indptr)) & is_kept[edges.indices]
    edges.eliminate_zeros()
    return edges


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


def ends_of(matrix: sparse.csr_array, entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns of these stored entries."""
    return np.searchsorted(matrix.indptr, entries, side="right") - 1, matrix.indices[entries]


def without_self_loops(rows: sparse.csr_array, first_node: int = 0) -> sparse.csr_array:
    """`rows` is an adjacency, or the band of one that starts at `first_node`."""
    loops = rows.diagonal(first_node)
    return sparse.csr_array(rows - sparse.diags(loops, first_node, rows.shape) if loops.any() else rows)
