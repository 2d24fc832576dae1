"""Deciding which inputs a model gets, and fitting their encoders."""

from dataclasses import replace

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..graph import Graph, Matrix
from ..system.wording import listing
from .aggregates import Aggregates, Degrees
from .columns import Number, Terms
from .fitting import ColumnEncoder, fit_columns
from .kinds import ONE_KIND, NodeKinds, is_of_kind, kind_names, of_kind
from .lookup import date_text
from .matrix import FeatureMatrix
from .paths import Path, Steps, TrainingLabels, in_words
from .preparation import Preparation
from .present import Clock
from .spreading import LENGTHS, SpreadLabels
from .structure import Structure
from .summaries import EdgeWeights


def fit_preparation(
    graph: Graph,
    config: ConfigGCN,
    labels: TrainingLabels | None = None,
    labelled_kind: str = ONE_KIND,
    whole: Graph | None = None,
) -> Preparation:
    """Decide how each column is used, and measure what that needs.

    A graph without usable columns gets the inputs of `position` in any case, unless it gets `aggregates`.

    Args:
        labels: Those of training. They serve only to be spread over the edges, and to choose among too many paths.
        labelled_kind: The kind of node for which aggregates and spread labels are wanted.
        whole: If `graph` is only the training period, all of it: for the present, and to compare other graphs with.
    """
    whole, directed = whole or graph, config.directed
    graph = graph if config.table_columns or graph.features is None else replace(graph, attributes={})
    preparation = _of_columns(graph, whole, config)
    has_columns = bool(preparation.encoders)
    if not (has_columns or graph.undirected.nnz):
        raise MindGCNError(f"{graph.name}: it has neither edges nor usable features. Check --edges and --nodes.")
    if graph.kinds:
        preparation = preparation.plus(NodeKinds(kind_names(graph)))
    if not graph.undirected.nnz:
        return preparation

    if config.position or not (has_columns or config.aggregates):
        preparation = preparation.plus(
            Structure.fit(graph),
            "The nodes also get features from their degrees and communities, which tie the model to this graph."
            if has_columns
            else "The nodes have no features in use, so they get some from their degrees and communities.",
        )
    own, steps = None, Steps(graph)
    if config.aggregates:
        preparation, own = _with_aggregates(preparation, steps, labelled_kind, directed, labels)
    if config.spread_labels and labels and (paths := steps.paths(labelled_kind, LENGTHS, directed, end=labelled_kind)):
        features = None
        if has_columns:
            features = preparation.apply(graph) if own is None else preparation.derived(graph, own)
        chosen = steps.most_telling(paths, labels, None)
        note = "Each node also gets the training labels of the nodes around it, which the model stores."
        spread = SpreadLabels.fit(graph, features, labels, chosen)
        preparation = preparation.plus(spread, note, *_choice_of("Labels", chosen, paths))
    return preparation


def _of_columns(graph: Graph, whole: Graph, config: ConfigGCN) -> Preparation:
    encoders, owners, notes = list[ColumnEncoder](), list[str](), list[str]()
    for kind in (kind for kind in kind_names(graph) if config.own_columns and is_of_kind(graph, kind).any()):
        fitted, said = fit_columns(of_kind(graph, kind), config.row_normalize, config.quantiles)
        if whole.num_nodes > graph.num_nodes:
            all_of_kind = of_kind(whole, kind)
            fitted = [encoder.summarising(all_of_kind) for encoder in fitted]
        encoders, owners, notes = [*encoders, *fitted], owners + [kind] * len(fitted), notes + said
    names = graph.feature_names if config.own_columns else ()
    preparation = Preparation(tuple(encoders), tuple(owners), tuple(notes), names, EdgeWeights.of(whole))
    if clock := Clock.fit(whole, preparation.dates(whole), config.as_of):
        origin = "" if config.as_of else f", the latest in {clock.column}; --as_of names another"
        note = f"A date counts by its age. The present is {date_text(clock.present)}{origin}."
        return replace(preparation, clock=clock, notes=(*notes, note))
    return preparation


def _with_aggregates(
    preparation: Preparation, steps: Steps, start: str, directed: bool, labels: TrainingLabels | None
) -> tuple[Preparation, Matrix]:
    """Also returns the features that the aggregates read."""
    graph, paths = steps.graph, steps.paths(start, (1, 2), directed)
    for kind in dict.fromkeys((start, *(steps[path[-1]].end for path in paths))):
        preparation = preparation.plus(Degrees.fit(graph, kind, directed))
    own, names, paths_to = preparation.apply(graph), preparation.feature_names, dict[str, list[Path]]()
    for path in (chosen := steps.most_telling(paths, labels, own)):
        paths_to.setdefault(steps[path[-1]].end, []).append(path)
    for kind, ending in paths_to.items():
        preparation = preparation.plus(Aggregates.fit(graph, own, names, ending, *_to_aggregate(preparation, kind)))
    note = "Each node also gets its degrees, and the mean, maximum and minimum of its neighbours' features."
    return replace(preparation, notes=(*preparation.notes, note, *_choice_of("Aggregates", chosen, paths))), own


def _choice_of(subject: str, chosen: list[Path], paths: list[Path]) -> list[str]:
    if len(chosen) == len(paths):
        return []
    names = listing([*map(in_words, chosen)], len(chosen))
    return [
        f"{subject} follow the {len(chosen)} of {len(paths):,} paths that say most about the training labels: {names}."
    ]


def _to_aggregate(preparation: Preparation, kind: str) -> tuple[list[int], list[int]]:
    """The places of one kind's numbers among the features, and those of its categories, words and flags."""
    degrees, numbers, others, end = list[int](), list[int](), list[int](), 0
    for encoder, owner in zip(preparation.encoders, preparation.owners, strict=True):
        places = range(end, end := end + len(encoder.names))
        if isinstance(encoder, Degrees) and encoder.kind == kind:
            degrees += places
        elif isinstance(encoder, Number) and owner == kind:
            numbers += places[:1]
            others += places[1 : 1 + encoder.flags_blanks]
        elif isinstance(encoder, FeatureMatrix | Terms) and owner == kind:
            (numbers if isinstance(encoder, FeatureMatrix) and encoder.has_numbers else others).extend(places)
    return degrees + numbers, others
