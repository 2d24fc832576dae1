"""Choosing an encoder for each column of the nodes."""

from collections.abc import Mapping
from itertools import compress, filterfalse

import numpy as np

from ..graph import Graph, Matrix
from ..system.wording import listing
from .columns import IDENTIFIERS, Number, Terms, fit_column, numbers_the_nodes, stated_reading
from .counts import WIDE, find_counts
from .matrix import FeatureMatrix, sample_of
from .summaries import SortedColumns

ColumnEncoder = FeatureMatrix | Number | Terms


def fit_columns(graph: Graph, row_normalize: bool, quantiles: bool) -> tuple[list[ColumnEncoder], list[str]]:
    """The encoders, and sentences on what is used and what is left out.

    A named column is treated by its values alone, whether the graph keeps it in its table or in its matrix.
    """
    stated, columns_by_verdict = stated_reading(graph), dict[str, list[str]]()
    matrices, single, identifiers = _fit_matrices(graph, stated, row_normalize)
    encoders: list[ColumnEncoder] = [*matrices]
    if identifiers:
        columns_by_verdict[IDENTIFIERS] = identifiers
    for name in sorted(single, key=str.casefold):  # the order of the columns must not change the model
        encoder, verdict = fit_column(graph, name, stated.get(name))
        columns_by_verdict.setdefault(verdict, []).append(name)
        encoders += [encoder] if encoder else []
    notes = [*map(_note, matrices)]
    notes += [f"{verdict}: {listing(names)}." for verdict, names in sorted(columns_by_verdict.items(), reverse=True)]
    if quantiles:
        encoders = [encoder if isinstance(encoder, Terms) else encoder.by_quantiles(graph) for encoder in encoders]
    return encoders, notes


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
