"""The fitted encoders of a model: applying them, comparing a graph with what they saw, and storing them."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import Graph, Matrix
from ..system.wording import listing
from . import fingerprints
from .aggregates import Aggregates, Degrees
from .columns import Number, Terms
from .drift import ENOUGH, Drift, find_drift
from .fitting import ColumnEncoder
from .joining import extended, side_by_side, stacked
from .kinds import ONE_KIND, NodeKinds, is_of_kind, of_kind
from .lookup import has_index_lists, mismatch, numbers_of
from .matrix import SPARSE_BELOW, FeatureMatrix
from .paths import Steps
from .present import Clock, End
from .scaling import Quantiles, Scale
from .spreading import SpreadLabels
from .structure import Structure
from .summaries import EdgeWeights, Pattern, Ranges

# Version 1 lacks the summaries of the training graph and `matrix_columns`. Version 2 lacks `owners`.
# Version 3 lacks the clock, and has ids as text.
STATE_VERSION = 4

Derived = Aggregates | SpreadLabels  # these read the features of the encoders before them
Tied = Structure | SpreadLabels  # these store something for each node of the training graph
Encoder = ColumnEncoder | NodeKinds | Structure | Degrees | Derived

ENCODERS: dict[str, type[Encoder]] = {"matrix": FeatureMatrix, "number": Number, "terms": Terms, "structure": Structure}
ENCODERS |= {"kinds": NodeKinds, "degrees": Degrees, "aggregates": Aggregates, "spread labels": SpreadLabels}
SUMMARIES: dict[str, Any] = {"ranges": Ranges, "pooled": Ranges, "pattern": Pattern, "quantiles": Quantiles}
SUMMARIES |= {"scale": Scale}


@dataclass(frozen=True, eq=False)
class Preparation:
    """What was learnt about the features of the training graph.

    Attributes:
        owners: For each encoder, the kind of node whose columns it reads. It is blank if it reads the whole graph.
        notes: What is used and what is left out, as sentences.
        matrix_columns: The names of the training matrix's columns, by which a matrix without names is read.
        edge_weights: None if the training graph had no edges, or if nothing is known of their weights.
        clock: None if no column holds dates.
    """

    encoders: tuple[Encoder, ...]
    owners: tuple[str, ...]
    notes: tuple[str, ...]
    matrix_columns: tuple[str, ...] = ()
    edge_weights: EdgeWeights | None = None
    clock: Clock | None = None

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for encoder in self.encoders for name in encoder.names)

    @property
    def kind(self) -> str:
        """What the nodes' own features are: "counts", "numeric", "mixed", or "structure" if they have no columns."""
        kinds = {_kind(encoder) for encoder in self.encoders if isinstance(encoder, ColumnEncoder)} or {"structure"}
        return kinds.pop() if len(kinds) == 1 else "mixed"

    @property
    def columns(self) -> tuple[str, ...]:
        """The source's named columns that are used."""
        in_matrices = [name for matrix in self.encoders if isinstance(matrix, FeatureMatrix) for name in matrix.columns]
        return (*in_matrices, *(encoder.column for encoder in self.encoders if isinstance(encoder, Number | Terms)))

    @property
    def is_tied_to_graph(self) -> bool:
        """Whether it works only on its training graph, or on a grown version of that."""
        return any(isinstance(encoder, Tied) for encoder in self.encoders)

    @property
    def uses_edges(self) -> bool:
        """Whether any feature comes from the edges, so that even a network without convolutions depends on them."""
        return any(isinstance(encoder, Structure | Degrees | Derived) for encoder in self.encoders)

    def reaches(self, graph: Graph) -> np.ndarray:
        """(N,) true for the nodes to which any stored labels and positions have something to give."""
        reached = [encoder.reaches(graph) for encoder in self.encoders if isinstance(encoder, Tied)]
        return np.all([np.ones(graph.num_nodes, bool), *reached], axis=0)

    def without_nodes(self, ids: np.ndarray) -> "Preparation":
        """The same, without what is stored for the nodes that have these hashed ids."""
        encoders = (
            replace(each, ids=np.where(np.isin(each.ids, ids), 0, each.ids)) if isinstance(each, Tied) else each
            for each in self.encoders
        )
        return replace(self, encoders=tuple(encoders)) if ids.size else self

    def in_the_present(self, graph: Graph, as_of: str | None) -> "Preparation":
        """The same, with dates counted back from `as_of`, or else from the present that this graph's dates tell."""
        dates = self.dates(graph)
        if dates and as_of and not self.clock:
            raise MindGCNError("A model from before mindgcn 0.3 cannot count dates from --as_of. Train it again.")
        if not (self.clock and (elapsed := self.clock.elapsed(graph, dates, as_of))):
            return self
        aged = (replace(each, elapsed=elapsed) if isinstance(each, Number) else each for each in self.encoders)
        return replace(self, encoders=tuple(aged), clock=replace(self.clock, present=self.clock.present + elapsed))

    def compare(self, graph: Graph, *, uses_edges: bool = True) -> Drift:
        """How the graph differs from the training graph. Edge weights count only for a model that uses the edges."""
        by_position = not graph.feature_names or has_index_lists(graph)
        graph, problems, odd = self._with_names(graph), [], np.full(graph.num_nodes, "", object)
        for owner in dict.fromkeys((*self.owners, ONE_KIND)):
            encoders = [encoder for encoder, kind in zip(self.encoders, self.owners, strict=True) if kind == owner]
            weights = self.edge_weights if owner == ONE_KIND and (uses_edges or self.uses_edges) else None
            if (rows := np.flatnonzero(is_of_kind(graph, owner))).size:
                columns = [encoder for encoder in encoders if isinstance(encoder, ColumnEncoder)]
                drift = find_drift(columns, weights, of_kind(graph, owner), by_position=by_position, clock=self.clock)
                problems += drift.problems
                odd[rows[drift.odd != ""]] = drift.odd[drift.odd != ""]
        if lacking := self._lacking_steps(graph):
            problems.append(f"it has no edges to {listing(lacking)}, of which training had many")
        return Drift(problems, odd)

    def apply(self, graph: Graph) -> Matrix:
        """(N, F) float32: sparse if the training graph's was mostly zeros, else dense, and mapped if large."""
        graph = self._with_names(graph)
        own = [pair for pair in zip(self.encoders, self.owners, strict=True) if not isinstance(pair[0], Derived)]
        chunks = [_encoded(encoder, owner, graph) for encoder, owner in own]
        return self.derived(graph, side_by_side(chunks, self._is_sparse(len(own))))

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """A description that JSON can hold, and arrays that an .npz can hold without pickle."""
        type_names = {encoder_type: name for name, encoder_type in ENCODERS.items()}
        described = []
        arrays: dict[str, np.ndarray] = {}
        for position, encoder in enumerate(self.encoders):
            values = {field.name: getattr(encoder, field.name) for field in fields(encoder)}
            for name in [name for name in values if name in SUMMARIES]:
                summary = values.pop(name)
                values |= {f"{name}.{part}": array for part, array in summary._asdict().items()} if summary else {}
            stored = [name for name, value in values.items() if isinstance(value, np.ndarray)]
            arrays |= {f"{position}.{name}": values.pop(name) for name in stored}
            described.append({"type": type_names[type(encoder)], **values})
        clock = self.clock and dict(vars(self.clock))
        arrays |= {"clock.rows": clock.pop("rows")} if clock else {}
        return {
            "version": STATE_VERSION,
            "encoders": described,
            "owners": list(self.owners),
            "notes": list(self.notes),
            "matrix_columns": list(self.matrix_columns),
            "edge_weights": self.edge_weights and asdict(self.edge_weights),
            "clock": clock,
        }, arrays

    @classmethod
    def from_state(
        cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray], *, weighted: bool | None = None
    ) -> "Preparation":
        """`weighted` is for version 1, whose models noted elsewhere whether the edges had weights."""

        def restore(position: int, values: Mapping[str, Any]) -> Encoder:
            def field(name: str) -> Any:
                if name not in SUMMARIES:
                    return values[name] if name in values else arrays[f"{position}.{name}"]
                keys = [f"{position}.{name}.{part}" for part in SUMMARIES[name]._fields]
                return SUMMARIES[name](*(arrays[key] for key in keys)) if keys[0] in arrays else None

            encoder_type: Any = ENCODERS[values["type"]]
            return encoder_type(*(field(entry.name) for entry in fields(encoder_type)))

        try:
            if description["version"] not in range(1, STATE_VERSION + 1):
                raise MindGCNError("The model's features were prepared by a newer version of mindgcn. Upgrade mindgcn.")
            if description["version"] == 1:
                description = _from_version_1(description, weighted)
            if description["version"] < 4:
                description, arrays = _from_version_3(description, arrays)
            clock = description["clock"]
            if clock:
                ends = {name: End(*end) for name, end in clock["ends"].items()}
                clock = Clock(**clock | {"ends": ends, "rows": arrays["clock.rows"]})
            encoders = tuple(restore(*entry) for entry in enumerate(description["encoders"]))
            weights = description["edge_weights"] and EdgeWeights(**description["edge_weights"])
            owners = tuple(description["owners"] if description["version"] > 2 else [ONE_KIND] * len(encoders))
            notes, matrix_columns = tuple(description["notes"]), tuple(description["matrix_columns"])
            return cls(encoders, owners, notes, matrix_columns, weights, clock)
        except (KeyError, TypeError, IndexError) as error:
            raise MindGCNError(f"The model's feature preparation is damaged ({error!r}). Train it again.") from error

    def derived(self, graph: Graph, features: Matrix) -> Matrix:
        """All features, from those of the encoders that are not `Derived`."""
        for count, encoder in enumerate(self.encoders, 1):
            if isinstance(encoder, Derived):
                features = extended(features, encoder.derive(graph, features), self._is_sparse(count))
        return features

    def dates(self, graph: Graph) -> dict[str, np.ndarray]:
        return {
            encoder.column: numbers_of(graph, encoder.column, dates=True)
            for encoder, owner in zip(self.encoders, self.owners, strict=True)
            if isinstance(encoder, Number) and encoder.dates and is_of_kind(graph, owner).any()
        }

    def _lacking_steps(self, graph: Graph) -> list[str]:
        """Those along a relation that a graph of this size would hardly lack by chance, unless it has no edges."""
        steps, lacking = Steps(graph), list[str]()
        for degrees in (each for each in self.encoders if isinstance(each, Degrees) and graph.adjacency.nnz):
            assert degrees.scale
            expected = is_of_kind(graph, degrees.kind).sum() * np.minimum(degrees.scale.mean, 1)
            lacking += [
                name
                for name, count in zip(degrees.steps, expected, strict=False)
                if count >= ENOUGH and name not in steps
            ]
        return lacking

    def _is_sparse(self, count: int) -> bool:
        """Whether the features of the first so many encoders are mostly zeros."""
        encoders = self.encoders[:count]
        return sum(encoder.filled for encoder in encoders) < SPARSE_BELOW * sum(len(each.names) for each in encoders)

    def plus(self, encoder: Encoder, *notes: str) -> "Preparation":
        return replace(
            self, encoders=(*self.encoders, encoder), owners=(*self.owners, ONE_KIND), notes=(*self.notes, *notes)
        )

    def _with_names(self, graph: Graph) -> Graph:
        """A matrix without names is taken to have the training matrix's columns, in their order."""
        if not self.matrix_columns or graph.features is None or graph.feature_names:
            return graph
        width, given = len(self.matrix_columns), graph.features.shape[1]
        if given != width:
            raise mismatch(graph, f"{width:,} features per node, and this graph has {given:,}")
        return replace(graph, feature_names=self.matrix_columns)


def _encoded(encoder: Any, owner: str, graph: Graph) -> Iterator[Matrix]:
    """Chunks of rows for all nodes. Those of other kinds than the encoder's are zero."""
    if owner == ONE_KIND:
        yield from encoder.encode(graph)
        return
    rows = np.flatnonzero(is_of_kind(graph, owner))
    own = stacked([*encoder.encode(of_kind(graph, owner))]) if rows.size else np.zeros((0, len(encoder.names)))
    yield sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (graph.num_nodes, len(rows))) @ own


def _from_version_1(description: Mapping[str, Any], weighted: bool | None) -> dict[str, Any]:
    """It had at most one matrix, which stood first and held all columns of the graph's."""
    return {
        **description,
        "matrix_columns": description["encoders"][0].get("columns", []),
        "edge_weights": None if weighted is None else {"weighted": bool(weighted)},
    }


def _from_version_3(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> tuple[dict, dict]:
    """Spread labels listed all nodes, and had the places of the training nodes among them."""
    hashed = {
        name: fingerprints.of_spellings(ids.tolist())[1][arrays.get(name.replace("ids", "nodes"), slice(None))]
        for name, ids in arrays.items()
        if name.endswith(".ids")
    }
    encoders = [{"elapsed": 0} | encoder for encoder in description["encoders"]]
    return {**description, "encoders": encoders, "clock": None}, {**arrays, **hashed}


def _kind(encoder: ColumnEncoder) -> str:
    if isinstance(encoder, FeatureMatrix):
        return "counts" if encoder.counts else "numeric"
    if isinstance(encoder, Terms):
        return "counts" if encoder.words else "mixed"
    return "numeric"
