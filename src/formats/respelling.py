"""A graph that has been read already, under the spellings that the user states now or that a model remembers."""

from dataclasses import replace

import numpy as np

from ..errors import MindGCNError
from ..graph import Graph
from .options import Options
from .spellings import ASSUMED, DATES_AS_NUMBERS, EDGES, MARKS, ORDERS, UNIT, UNITS, UNRECORDED, Spelling, by_column

AS_WRITTEN = {"text", "number", "decimal_point", ASSUMED, "time", "steps"}  # such cells are still much as they were
MEANINGS = [("decimal_point", "thousands_comma"), ("decimal_comma", "thousands_point"), *((each,) for each in ORDERS)]


def respelled(graph: Graph, options: Options) -> Graph:
    """Numbers and text become dates, and dates the numbers that they were. It stops where that is not enough."""
    spellings, found = options.spellings.within(), by_column(graph.reading.spellings)
    if not spellings.stated and spellings.remembered is None:
        return graph
    names = {entry.rpartition("=")[0] for entry in graph.reading.spellings} | graph.attributes.keys()
    # No model uses the columns of the edges, so it does not matter how those were read.
    unused = {f"{EDGES}.{name}".casefold() for name in graph.edges.columns} if graph.edges else set()
    names = {name for name in names if name.casefold() not in unused}
    attributes, words = dict(graph.attributes), {}
    for name in sorted(names):
        spelling, then = spellings.of(name, graph.name), found.get(name.casefold(), frozenset())
        _check_same_reading(graph, spelling, then)
        if name in attributes and (values := _retyped(attributes[name], spelling, then)) is not None:
            attributes[name], words[name] = values, spelling.found
    spellings.settled()
    if not words:
        return graph
    kept = [entry for entry in graph.reading.spellings if entry.rpartition("=")[0] not in words]
    entries = tuple(sorted([*kept, *(f"{name}={word}" for name in words for word in words[name])]))
    return replace(graph, attributes=attributes, reading=replace(graph.reading, spellings=entries))


def _retyped(values: np.ndarray, spelling: Spelling, then: frozenset[str]) -> np.ndarray | None:
    """None for a column that stays as it is. `then` is how it was read."""
    stated = spelling.stated.intersection((*DATES_AS_NUMBERS, *ORDERS, "number"))
    wants_dates = bool(stated - {"number"}) if stated else spelling.remembers("dates")
    forms = then.intersection(DATES_AS_NUMBERS)
    wants_numbers = bool(stated - then) if stated else spelling.remembered is not None and not wants_dates
    if not (wants_numbers if forms else wants_dates and "dates" not in then):
        return None
    from .calendars import as_numbers
    from .date_spellings import read_dates
    from .tables.cell_values import as_attribute, as_series
    from .tables.table import Table

    column = Table(spelling.table, "nodes").written(as_series(spelling.name, values.tolist()))
    if forms:
        seconds = np.asarray(read_dates(column, expected=True))
        column = column._replace(cells=as_series(spelling.name, as_numbers(seconds, min(forms)).tolist()))
    return as_attribute(column._replace(spelling=spelling))


def _check_same_reading(graph: Graph, spelling: Spelling, then: frozenset[str]) -> None:
    if spelling.stated.intersection((*MARKS, *UNITS, *(ORDERS if "dates" in then else ()))) - then and then - {"text"}:
        raise MindGCNError(
            f"{graph.name} has been read already, and the cells of {spelling.name!r} are no longer at hand. "
            "Give --spelling where its tables are read."
        )
    if _was_misread(graph, spelling, then):
        raise MindGCNError(
            f"{graph.name} was read without the model, and its column {spelling.name!r} in another way than in "
            "training. Give the model its tables, or in Python read them with load(..., like=model.reading)."
        )


def _was_misread(graph: Graph, spelling: Spelling, then: frozenset[str]) -> bool:
    if not spelling.remembered:
        return False
    if spelling.remembers("text"):
        return bool(then - AS_WRITTEN) and then.isdisjoint(DATES_AS_NUMBERS)
    meanings = [group for group in MEANINGS if spelling.remembers(*group)]
    if ASSUMED in then and meanings and all(then.isdisjoint(group) for group in meanings):
        return True
    units = {word.removeprefix(UNIT) for word in then if word.startswith(UNIT)}
    if spelling.remembers(UNRECORDED) or then.intersection(UNITS) or not (units or spelling.remembers(f"{UNIT}%")):
        return False
    from .number_spellings import unit_in_doubt

    is_label = spelling.name in graph.reading.names("label")
    values = graph.by_target.get(spelling.name, graph).labels if is_label else graph.attributes.get(spelling.name)
    bare = np.abs(values) if not units and values is not None and values.dtype.kind == "f" else np.zeros(0)
    return bool(unit_in_doubt(units, bool((bare > 0).any()), bool((bare > 1).any()), spelling))
