"""From what the source says about each node to the numbers that the model reads: fitted once, then only applied."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from itertools import compress, filterfalse
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import Graph, Matrix, dense
from ..system.chunks import GrowingArray
from ..system.wording import listing
from .columns import IDENTIFIERS, Number, Terms, fit_column, numbers_the_nodes, stated_reading
from .counts import WIDE, find_counts
from .drift import Drift, Encoder, find_drift
from .lookup import has_index_lists, mismatch
from .matrix import SPARSE_BELOW, FeatureMatrix, sample_of
from .structure import Structure
from .summaries import EdgeWeights, Pattern, Ranges, SortedColumns

STATE_VERSION = 2  # version 1 lacks the summaries of the training graph, and `matrix_columns`

ENCODERS: dict[str, type[Encoder]] = {"matrix": FeatureMatrix, "number": Number, "terms": Terms, "structure": Structure}
SUMMARIES: dict[str, Any] = {"ranges": Ranges, "pooled": Ranges, "pattern": Pattern}


@dataclass(frozen=True, eq=False)
class Preparation:
    """What was learnt about the features of the training graph.

    Attributes:
        notes: What is used and what is left out, as sentences.
        matrix_columns: The names of the training matrix's columns, by which a matrix without names is read.
        edge_weights: None if the training graph had no edges, or if nothing is known of their weights.
    """

    encoders: tuple[Encoder, ...]
    notes: tuple[str, ...]
    matrix_columns: tuple[str, ...] = ()
    edge_weights: EdgeWeights | None = None

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for encoder in self.encoders for name in encoder.names)

    @property
    def kind(self) -> str:
        """One of "counts", "numeric", "mixed" and "structure"."""
        kinds = set(map(_kind, self.encoders))
        return kinds.pop() if len(kinds) == 1 else "mixed"

    @property
    def columns(self) -> tuple[str, ...]:
        """The source's named columns that are used."""
        in_matrices = [name for matrix in self.encoders if isinstance(matrix, FeatureMatrix) for name in matrix.columns]
        return (*in_matrices, *(encoder.column for encoder in self.encoders if isinstance(encoder, Number | Terms)))

    @property
    def is_tied_to_graph(self) -> bool:
        """Whether it works only on its training graph, or on a grown version of that."""
        return any(isinstance(encoder, Structure) for encoder in self.encoders)

    def carries_over_to(self, graph: Graph) -> bool:
        return all(encoder.recognises(graph) for encoder in self.encoders if isinstance(encoder, Structure))

    def compare(self, graph: Graph, *, uses_edges: bool = True) -> Drift:
        """How the graph differs from the training graph. Edge weights count only for a model that uses the edges."""
        weights = self.edge_weights if uses_edges or self.is_tied_to_graph else None
        by_position = not graph.feature_names or has_index_lists(graph)
        return find_drift(self.encoders, weights, self._with_names(graph), by_position=by_position)

    def apply(self, graph: Graph) -> Matrix:
        """(N, F) float32: sparse if the training graph's was mostly zeros, else dense, and mapped if large."""
        graph = self._with_names(graph)
        if sum(encoder.filled for encoder in self.encoders) < SPARSE_BELOW * len(self.feature_names):
            blocks = [
                sparse.vstack([sparse.csr_array(chunk, dtype=np.float32) for chunk in encoder.encode(graph)])
                for encoder in self.encoders
            ]
            joined = sparse.csr_array(sparse.hstack(blocks, format="csr"))
            joined.sum_duplicates()
            joined.eliminate_zeros()
            return joined
        first, *others = self.encoders  # a large matrix stands first, and is never held whole
        beside = [_stacked([*encoder.encode(graph)]) for encoder in others]
        rows, top = GrowingArray(), 0
        for chunk in first.encode(graph):
            span = slice(top, top + chunk.shape[0])
            rows.append(np.hstack([dense(chunk), *(dense(block[span]) for block in beside)], dtype=np.float32))
            top = span.stop
        return rows.finish()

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
        return {
            "version": STATE_VERSION,
            "encoders": described,
            "notes": list(self.notes),
            "matrix_columns": list(self.matrix_columns),
            "edge_weights": self.edge_weights and asdict(self.edge_weights),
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
            encoders = tuple(restore(*entry) for entry in enumerate(description["encoders"]))
            weights = description["edge_weights"] and EdgeWeights(**description["edge_weights"])
            return cls(encoders, tuple(description["notes"]), tuple(description["matrix_columns"]), weights)
        except (KeyError, TypeError, IndexError) as error:
            raise MindGCNError(f"The model's feature preparation is damaged ({error!r}). Train it again.") from error

    def _with_names(self, graph: Graph) -> Graph:
        """A matrix without names is taken to have the training matrix's columns, in their order."""
        if not self.matrix_columns or graph.features is None or graph.feature_names:
            return graph
        width, given = len(self.matrix_columns), graph.features.shape[1]
        if given != width:
            raise mismatch(graph, f"{width:,} features per node, and this graph has {given:,}")
        return replace(graph, feature_names=self.matrix_columns)


def fit_preparation(graph: Graph, *, row_normalize: bool, position: bool = False) -> Preparation:
    """Decide how each column is used, and measure what that needs. Labels play no part.

    A named column is treated by its values alone, whether the graph keeps it in its table or in its matrix.

    Args:
        position: Add each node's degrees and communities, which a graph without usable columns gets in any case.
    """
    stated, columns_by_verdict = stated_reading(graph), dict[str, list[str]]()
    matrices, single, identifiers = _fit_matrices(graph, stated, row_normalize)
    encoders: list[Encoder] = [*matrices]
    if identifiers:
        columns_by_verdict[IDENTIFIERS] = identifiers
    for name in sorted(single, key=str.casefold):  # the order of the columns must not change the model
        encoder, verdict = fit_column(graph, name, stated.get(name))
        columns_by_verdict.setdefault(verdict, []).append(name)
        encoders += [encoder] if encoder else []
    notes = [*map(_note, matrices)]
    notes += [f"{verdict}: {listing(names)}." for verdict, names in sorted(columns_by_verdict.items(), reverse=True)]

    if (position or not encoders) and graph.undirected.nnz:
        notes.append(
            "The nodes also get features from their degrees and communities, which tie the model to this graph."
            if encoders
            else "The nodes have no features, so they get some from their degrees and communities."
        )
        encoders.append(Structure.fit(graph))
    if not encoders:
        raise MindGCNError(f"{graph.name}: it has neither edges nor usable features. Check --edges and --nodes.")
    return Preparation(tuple(encoders), tuple(notes), graph.feature_names, EdgeWeights.of(graph))


def _fit_matrices(
    graph: Graph, stated: Mapping[str, str], row_normalize: bool
) -> tuple[list[FeatureMatrix], list[str], list[str]]:
    """The encoders of many columns at once, the columns left to be fitted one by one, and the identifiers found."""
    matrices = []
    if graph.features is not None and graph.features.shape[1] and not graph.feature_names:
        if find_counts(graph).all():
            matrices.append(FeatureMatrix.fit_counts(graph, (), row_normalize))
        else:
            matrices.append(FeatureMatrix.fit_numbers(graph, ()))

    named = [*graph.feature_names, *graph.attributes]
    is_text = {name for name, values in graph.attributes.items() if values.dtype == object}
    numeric = [name for name in named if name not in is_text and stated.get(name, "numbers") == "numbers"]
    free = [name for name in numeric if name not in stated]
    counts = list(compress(free, find_counts(graph, free))) if len(free) >= WIDE else []
    if counts:
        matrices.append(FeatureMatrix.fit_counts(graph, counts, row_normalize))

    numeric, identifiers = _without(numeric, counts), []
    if len(numeric) >= WIDE:
        suspects = compress(numeric, _whole_and_distinct(sample_of(graph, numeric)))
        identifiers = [name for name in suspects if name not in stated and numbers_the_nodes(graph, name)]
    numeric = _without(numeric, identifiers)
    together = numeric if len(numeric) >= WIDE else []
    if together:
        matrices.append(FeatureMatrix.fit_numbers(graph, together))
    single = _without(named, [*counts, *identifiers, *together])
    return [matrix for matrix in matrices if matrix.filled], single, identifiers


def _whole_and_distinct(sample: Matrix) -> np.ndarray:
    ordered = SortedColumns(sample)
    unlike = (ordered.values != np.rint(ordered.values)) | (np.diff(ordered.values, prepend=np.nan) == 0)
    return ordered.count - np.bincount(ordered.columns, unlike, sample.shape[1]) >= 0.8 * np.maximum(ordered.known, 1)


def _without(names: list[str], taken: list[str]) -> list[str]:
    return [*filterfalse(set(taken).__contains__, names)]


def _note(matrix: FeatureMatrix) -> str:
    how = "divided by each row's sum" if matrix.row_normalize else "as they are" if matrix.counts else "scaled"
    return f"Used {len(matrix.mean):,} {'count' if matrix.counts else 'numeric'} features, {how}."


def _stacked(chunks: list[Matrix]) -> Matrix:
    if len(chunks) == 1:
        return chunks[0]
    return np.vstack(chunks) if isinstance(chunks[0], np.ndarray) else sparse.csr_array(sparse.vstack(chunks))


def _from_version_1(description: Mapping[str, Any], weighted: bool | None) -> dict[str, Any]:
    """It had at most one matrix, which stood first and held all columns of the graph's."""
    return {
        **description,
        "matrix_columns": description["encoders"][0].get("columns", []),
        "edge_weights": None if weighted is None else {"weighted": bool(weighted)},
    }


def _kind(encoder: Encoder) -> str:
    if isinstance(encoder, FeatureMatrix):
        return "counts" if encoder.counts else "numeric"
    if isinstance(encoder, Terms):
        return "counts" if encoder.words else "mixed"
    return "numeric" if isinstance(encoder, Number) else "structure"
