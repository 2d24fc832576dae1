"""The features as a reader thinks of them: which are removed together, their names, and a node's own values."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...features import Preparation
from ...features.aggregates import Aggregates, Degrees
from ...features.columns import Number, Terms
from ...features.fitting import ColumnEncoder
from ...features.kinds import ONE_KIND, NodeKinds, kind_of
from ...features.lookup import column_of
from ...features.matrix import FeatureMatrix
from ...features.preparation import Encoder
from ...features.structure import DEGREE_MEASURES, Structure
from ...graph import Graph

LEVELS, LIMITS = ("very low", "low", "typical", "high", "very high"), (-1.5, -0.5, 0.5, 1.5)  # in standard deviations


class Reason(NamedTuple):
    """Features that are removed together, such as all categories of a column."""

    name: str
    encoder: Encoder
    owner: str
    columns: range

    def name_in(self, graph: Graph) -> str:
        """A path names each step's kind and relation. The kind is enough where only one relation joins two kinds."""
        name, ends = self.name, Counter(frozenset((each.source, each.target)) for each in graph.relations)
        for relation in () if isinstance(self.encoder, ColumnEncoder) else graph.relations:
            if relation.source != relation.target and ends[frozenset((relation.source, relation.target))] == 1:
                name = name.replace(f" ({relation.name})", "")
        return name

    def value(self, graph: Graph, node: int, prepared: float) -> str:
        """The node's own, as the source gave it where there is one. `prepared` is what the network read."""
        name, encoder = self.name, self.encoder
        if (encoder.kind if isinstance(encoder, Degrees) else self.owner) not in (ONE_KIND, kind_of(graph, node)):
            return ""  # it describes nodes of another kind, and arrives from them
        if isinstance(encoder, NodeKinds):
            return kind_of(graph, node)
        if isinstance(encoder, Structure | Aggregates) and len(self.columns) > 1:
            return ""
        if isinstance(encoder, Structure) and name == DEGREE_MEASURES[0]:
            return f"{graph.undirected[[node]].nnz:,}"
        if (isinstance(encoder, Terms) and encoder.words) or (isinstance(encoder, FeatureMatrix) and encoder.counts):
            return "yes" if prepared else "no"
        is_named = isinstance(encoder, ColumnEncoder) and (name in graph.attributes or name in graph.feature_names)
        if not (is_named or isinstance(encoder, Number | Terms)):
            return LEVELS[np.searchsorted(LIMITS, prepared)]
        value = column_of(graph, name, np.array([node]))[0]
        if isinstance(value, str):
            return value.removesuffix("T00:00:00") or "blank"
        return "blank" if np.isnan(value) else f"{value:.7g}"


def reasons_of(preparation: Preparation) -> list[Reason]:
    reasons, end = [], 0
    for encoder, owner in zip(preparation.encoders, preparation.owners, strict=True):
        for name, width in _groups(encoder):
            reasons.append(Reason(name, encoder, owner, range(end, end := end + width)))
    return reasons


def _groups(encoder: Encoder) -> Iterator[tuple[str, int]]:
    """The name of each reason among an encoder's features, and how many of them it covers."""
    if isinstance(encoder, Number) or (isinstance(encoder, Terms) and not encoder.words):
        yield encoder.column, len(encoder.names)
    elif isinstance(encoder, NodeKinds):
        yield "kind", len(encoder.names)
    elif isinstance(encoder, Structure):
        yield from ((name, 1) for name in DEGREE_MEASURES)
        bands, coordinates = len(encoder.band_centres), encoder.coordinates.shape[1]
        yield from (pair for pair in (("range of the degree", bands), ("place in the graph", coordinates)) if pair[1])
    elif isinstance(encoder, Aggregates):  # one principal component says nothing to a reader
        names = (re.sub(r"^mean mixture \d+ \(.*, \.\.\.\) of ", "mixed features of ", name) for name in encoder.names)
        yield from ((name, len([*same])) for name, same in groupby(names))
    else:
        yield from ((name, 1) for name in encoder.names)
