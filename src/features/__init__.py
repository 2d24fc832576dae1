"""From what the source says about each node to the numbers that the model reads: fitted once, then only applied."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import Graph, Matrix, dense
from ..system.chunks import GrowingArray
from ..system.wording import listing
from .columns import Number, Terms, fit_column
from .matrix import SPARSE_BELOW, FeatureMatrix
from .structure import Structure

STATE_VERSION = 1

Encoder = FeatureMatrix | Number | Terms | Structure
ENCODERS: dict[str, type[Encoder]] = {"matrix": FeatureMatrix, "number": Number, "terms": Terms, "structure": Structure}


@dataclass(frozen=True, eq=False)
class Preparation:
    """What was learnt about the features of the training graph. `notes` says what is used and what is left out."""

    encoders: tuple[Encoder, ...]
    notes: tuple[str, ...]

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for encoder in self.encoders for name in encoder.names)

    @property
    def kind(self) -> str:
        """One of "counts", "numeric", "mixed" and "structure"."""
        kinds = set(map(_kind, self.encoders))
        return kinds.pop() if len(kinds) == 1 else "mixed"

    def apply(self, graph: Graph) -> Matrix:
        """(N, F) float32: sparse if the training graph's was mostly zeros, else dense, and mapped if large."""
        if sum(encoder.filled for encoder in self.encoders) < SPARSE_BELOW * len(self.feature_names):
            blocks = [
                sparse.vstack([sparse.csr_array(chunk, dtype=np.float32) for chunk in encoder.encode(graph)])
                for encoder in self.encoders
            ]
            joined = sparse.csr_array(sparse.hstack(blocks, format="csr"))
            joined.sum_duplicates()
            joined.eliminate_zeros()
            return joined
        first, *others = self.encoders  # only a matrix comes in several chunks, and it stands first
        beside = [block for encoder in others for block in encoder.encode(graph)]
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
            stored = [name for name, value in values.items() if isinstance(value, np.ndarray)]
            arrays |= {f"{position}.{name}": values.pop(name) for name in stored}
            described.append({"type": type_names[type(encoder)], **values})
        return {"version": STATE_VERSION, "encoders": described, "notes": list(self.notes)}, arrays

    @classmethod
    def from_state(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Preparation":
        def restore(position: int, values: Mapping[str, Any]) -> Encoder:
            encoder_type: Any = ENCODERS[values["type"]]
            names = [field.name for field in fields(encoder_type)]
            return encoder_type(*(values[name] if name in values else arrays[f"{position}.{name}"] for name in names))

        try:
            if description["version"] != STATE_VERSION:
                raise MindGCNError("The model's features were prepared by another version of mindgcn. Train it again.")
            encoders = tuple(restore(*entry) for entry in enumerate(description["encoders"]))
            return cls(encoders, tuple(description["notes"]))
        except (KeyError, TypeError) as error:
            raise MindGCNError(f"The model's feature preparation is damaged ({error!r}). Train it again.") from error


def fit_preparation(graph: Graph, *, row_normalize: bool) -> Preparation:
    """Decide how each column is used, and measure what that needs. Labels play no part."""
    encoders: list[Encoder] = []
    notes = []
    if graph.features is not None and graph.features.shape[1]:
        matrix = FeatureMatrix.fit(graph.features, graph.feature_names, row_normalize)
        if matrix.filled:
            how = "divided by each row's sum" if matrix.row_normalize else "as they are" if matrix.counts else "scaled"
            encoders.append(matrix)
            notes.append(f"Used {len(matrix.mean):,} {'count' if matrix.counts else 'numeric'} features, {how}.")
    columns_by_verdict: dict[str, list[str]] = {}
    for name in sorted(graph.attributes, key=str.casefold):  # the order of the columns must not change the model
        encoder, verdict = fit_column(name, graph.attributes[name])
        columns_by_verdict.setdefault(verdict, []).append(name)
        encoders += [encoder] if encoder else []
    notes += [f"{verdict}: {listing(names)}." for verdict, names in sorted(columns_by_verdict.items(), reverse=True)]

    if not encoders and graph.undirected.nnz:
        notes.append("The nodes have no features, so they get some from their degrees and communities.")
        encoders.append(Structure.fit(graph))
    if not encoders:
        raise MindGCNError(f"{graph.name}: it has neither edges nor usable features. Check --edges and --nodes.")
    return Preparation(tuple(encoders), tuple(notes))


def _kind(encoder: Encoder) -> str:
    if isinstance(encoder, FeatureMatrix):
        return "counts" if encoder.counts else "numeric"
    if isinstance(encoder, Terms):
        return "counts" if encoder.words else "mixed"
    return "numeric" if isinstance(encoder, Number) else "structure"
