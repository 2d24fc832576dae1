"""What the user states about a graph that has been read already, such as one from MindRecord."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..errors import MindGCNError
from ..graph import UNLABELLED, Graph, Reading
from ..system.wording import listing
from .label_columns import encode_each
from .labels import EncodedLabels, encode_labels
from .names import MULTI_LABEL, find_name
from .options import COLUMN_ROLES, Options
from .respelling import respelled
from .spellings import EDGES, SHEET, by_column


def with_what_is_stated(graph: Graph, options: Options) -> Graph:
    """Applies the options that every format takes."""
    stated = options.stated
    if graph.labels is not None and stated.task in ("classes", MULTI_LABEL, "numbers"):
        graph = _relabelled(graph, graph.labels, stated.task)
    allowed = _in_full(graph, stated.allow_leak)
    leaks = (*graph.reading.allow_leak, *(find_name(name, _column_names(graph)) or name for name in allowed))
    reading = Reading(task=stated.task, allow_leak=tuple(dict.fromkeys(leaks))).filled_from(graph.reading)
    return graph if reading == graph.reading else replace(graph, reading=reading)


def with_remembered_labels(graph: Graph, options: Options) -> Graph:
    """A graph for a model of several targets has just those, in their order. One that it lacks is blank."""
    like = options.remembered
    if not (options.seeks_label and isinstance(like.label, tuple)) or graph.reading.label == like.label:
        return graph
    targets = graph.by_target or ({} if graph.labels is None else {str(graph.reading.label): graph})
    return _with_targets(graph, replace(graph.reading, label=like.label, label_meanings=like.label_meanings), targets)


def _with_targets(graph: Graph, reading: Reading, targets: dict[str, Graph]) -> Graph:
    """With the label columns that `reading` names, each from the graph of that name, in any letter case."""

    def as_read(target: Graph, _: Reading, *, ask: bool) -> EncodedLabels:
        return EncodedLabels(np.asarray(target.labels), target.class_names, target.reading)

    labels = encode_each(
        {name: partial(as_read, each) for name, each in targets.items()}, graph.num_nodes, reading, Options()
    )
    return replace(graph, **labels.as_fields()) if labels else graph


def _relabelled(graph: Graph, labels: np.ndarray, task: str) -> Graph:
    """Classes whose names are numbers as a quantity, or the reverse, and either as multi-label."""
    if graph.label_columns and task == MULTI_LABEL:
        raise MindGCNError(f"{graph.name} has {graph.target_text}, each in a column of its own. Leave --task out.")
    if graph.label_columns:
        if graph.reading.task == task:  # as it was stated when they were read
            return graph
        targets = {name: _relabelled(each, np.asarray(each.labels), task) for name, each in graph.by_target.items()}
        return _with_targets(graph, replace(graph.reading, label=tuple(targets)), targets)
    if labels.ndim == 2 and task != MULTI_LABEL:
        raise MindGCNError(f"{graph.name} has nodes with several labels. Give --task labels, or leave --task out.")
    if graph.has_numbers != (task == "numbers"):
        values = labels if graph.has_numbers else np.array([*graph.class_names, None], object)[labels]
        reading = replace(graph.reading, task=task, unlabelled=graph.reading.unlabelled or ("",))
        encoded = encode_labels(values, f"{graph.name}: the label", reading)
        reading = replace(graph.reading, task=task)
        return replace(graph, labels=encoded.values, class_names=encoded.class_names, reading=reading)
    if labels.ndim == 1 and task == MULTI_LABEL and graph.num_classes:
        marks = labels[:, None] == np.arange(graph.num_classes)
        return replace(graph, labels=np.where(graph.labelled[:, None], marks, np.int8(UNLABELLED)))
    return graph


def with_column_roles(graph: Graph, options: Options) -> Graph:
    """Leaves out the ignored columns, and gives the others their stated type. The time becomes `times`."""
    graph = _with_time(respelled(graph, options), options)
    roles: dict[str, Any] = {role: _in_full(graph, getattr(options.stated, role)) for role in COLUMN_ROLES}
    if not any(roles.values()):
        return graph
    from .tables.cell_values import as_series
    from .tables.columns import read_columns
    from .tables.table import Table

    # A list of numbers on the edges is ignored as a whole.
    of_edges = {name: re.sub(r"\[\d+]$", "", name) for name in graph.edges.columns} if graph.edges else {}

    def resolve(name: str, flag: str) -> str:
        others = {"--ignore": (*graph.feature_names, *of_edges.values()), "--numbers": graph.feature_names}
        return find_attribute(graph.name, name, dict.fromkeys([*graph.attributes, *others.get(flag, ())]), flag)

    now = Options(Reading(**roles)).for_columns((), resolve)
    named = {name for role in COLUMN_ROLES for name in getattr(now, role)}
    attributes = {name: values for name, values in graph.attributes.items() if name not in now.ignore}
    table = Table(graph.name, "nodes", separator=SHEET, notes=list(graph.notes))
    retyped = [as_series(name, values.tolist()) for name, values in attributes.items() if name in named]
    attributes |= read_columns(retyped, table, now).attributes
    changes: dict[str, Any] = {}
    kept = [place for place, name in enumerate(graph.feature_names) if name not in now.ignore]
    if graph.features is not None and len(kept) < len(graph.feature_names):
        changes["features"] = graph.features[:, kept] if kept else None
        changes["feature_names"] = tuple(graph.feature_names[place] for place in kept)
    if edges := graph.edges:
        columns = {
            name: edges.columns[name] for name in of_edges if not find_name(of_edges[name], options.stated.ignore)
        }
        changes["edges"] = replace(edges, columns=columns) if columns or graph.has_edge_times else None
    merged: dict[str, Any] = {
        role: (*(name for name in getattr(graph.reading, role) if name not in named), *getattr(now, role))
        for role in COLUMN_ROLES
    }
    stale = named | {f"{EDGES}.{name}" for name in of_edges.values() if find_name(name, options.stated.ignore)}
    merged["spellings"] = tuple(entry for entry in graph.reading.spellings if entry.rpartition("=")[0] not in stale)
    return replace(
        graph, attributes=attributes, notes=tuple(table.notes), reading=replace(graph.reading, **merged), **changes
    )


def _with_time(graph: Graph, options: Options) -> Graph:
    wanted, reading = options.stated.time, graph.reading
    if wanted is None:
        return graph
    if options.time_is_of_edges:
        if not graph.has_edge_times or wanted.casefold() != (reading.edge_time or "").casefold():
            raise MindGCNError(f"{graph.name} has no times of edges named {wanted!r}. Convert it with that --time.")
        return replace(graph, reading=replace(reading, time=reading.edge_time))
    if graph.times is not None:
        if wanted.rpartition(".")[2].casefold() != (reading.time or "").rpartition(".")[2].casefold():
            raise MindGCNError(f"{graph.name} is split by {reading.time} already. Leave out --time.")
        return graph
    if reading.edge_time and not graph.has_edge_times:
        raise MindGCNError(
            f"{graph.name} was stored without taking {reading.edge_time} as the time of its edges, so training would "
            f"see later ones. Read or convert its tables with --time {wanted}."
        )
    from .tables.cell_values import as_series
    from .tables.table import Table
    from .tables.time_columns import time_of_kind
    from .tables.times import on_one_scale, read_times, time_notes

    names = [find_attribute(graph.name, name, graph.attributes, "--time") for name in _in_full(graph, [wanted])]
    table, known = Table(graph.name, "nodes", spellings=options.spellings.within()), by_column(graph.reading.spellings)
    for name in graph.attributes:
        table.spelling(name).found.update(known.get(name.casefold(), ()))
    columns = [read_times(table.written(as_series(name, graph.attributes[name].tolist()))) for name in names]
    attributes = {name: values for name, values in graph.attributes.items() if name not in names}
    if graph.kinds:
        named, of_kind = columns[0], {name.partition(".")[0]: each for name, each in zip(names, columns, strict=True)}
        for kind in (kind for kind in graph.kinds.names if kind != graph.kinds.labelled):
            own = {name: values for name, values in attributes.items() if name.startswith(f"{kind}.")}
            if found := time_of_kind(own, named, table, of_kind.get(kind)):
                of_kind[kind] = found
        columns = list(of_kind.values())
    times = on_one_scale(columns, [])
    spellings = tuple(sorted({*reading.spellings, *table.spellings.found()}))
    reading = replace(reading, time=wanted if graph.kinds else names[0], spellings=spellings)
    return replace(
        graph,
        attributes=attributes,
        times=np.fmax.reduce(times),
        notes=(*graph.notes, *time_notes(reading, has_edge_times=graph.has_edge_times)),
        reading=reading,
    )


def _in_full(graph: Graph, names: Iterable[str]) -> tuple[str, ...]:
    """With several kinds of node, a column without its kind stands for that of every kind."""
    kinds = graph.kinds.names if graph.kinds else ()

    def of_each_kind(name: str) -> list[str]:
        return [*filter(None, (find_name(f"{kind}.{name}", _column_names(graph)) for kind in kinds))]

    return tuple(full for name in names for full in of_each_kind(name) or [name])


def _column_names(graph: Graph) -> tuple[str, ...]:
    return (*graph.attributes, *graph.feature_names)


def find_attribute(name: str, wanted: str, keys: Iterable[str], flag: str) -> str:
    known = list(keys)
    matches = [wanted] if wanted in known else [key for key in known if key.casefold() == wanted.casefold()]
    if len(matches) != 1:
        way_out = f"Choose from {listing(known, 20)}" if known else "It has none, so leave that out"
        raise MindGCNError(f"{name} has no attribute {wanted[:60]!r} for {flag}. {way_out}.")
    return matches[0]
