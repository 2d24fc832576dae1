"""Columns of any graph, found by name and read the way the training graph's were."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import DAY, Graph, Matrix, dense
from ..system.chunks import release, row_chunks

CELLS_PER_CHUNK = 2**17  # small enough to stay in the processor's cache
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
WHOLE_NUMBER = re.compile(r"0*(\d+?)(\.0+)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?")
NEVER = 100_000  # days since 1970; a later date, such as 9999-12-31, is a placeholder

Rows = np.ndarray | slice
ALL = slice(None)


def column_of(graph: Graph, name: str, rows: Rows = ALL) -> np.ndarray:
    """A column of the node table or of the named matrix: float64, or text in an object array."""
    if name in graph.attributes:
        return graph.attributes[name][rows]
    names = [*graph.attributes, *graph.feature_names]
    match = name if name in names else next((other for other in names if other.casefold() == name.casefold()), None)
    if match is None and has_index_lists(graph) and re.fullmatch(r"feature \d+", name):
        return np.zeros(graph.num_nodes)[rows]
    if match is None:
        raise mismatch(graph, f"the column {name!r}, which this graph lacks")
    if match in graph.attributes:
        return graph.attributes[match][rows]
    matrix: Any = graph.features
    place = graph.feature_names.index(match)
    values = (dense(matrix[:, [place]])[rows, 0] if sparse.issparse(matrix) else matrix[rows, place]).astype(np.float64)
    release(matrix)
    return values


def numbers_of(graph: Graph, name: str, rows: Rows = ALL, *, dates: bool = False) -> np.ndarray:
    values = column_of(graph, name, rows)
    if values.dtype != object and not dates:
        return values
    if dates and values.dtype == object and all(map(ISO_DATE.fullmatch, filter(None, values))):
        with suppress(ValueError):  # as a reader writes them; timestamps are too many to parse one by one
            return (values.astype("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(DAY, "s")
    distinct, codes = factorize(values)
    numbers = [day(text) if dates else float(text) if NUMBER.fullmatch(text) else None for text in distinct]
    for text, number in zip(distinct, numbers, strict=True):
        if text and number is None:
            raise mismatch(
                graph, f"{'dates' if dates else 'numbers'} in the column {name!r}, which here holds {text!r}"
            )
    return np.array(numbers, float)[codes]


def chunks_of(graph: Graph, names: Sequence[str], rows: np.ndarray | None = None) -> Iterator[Matrix]:
    """Columns of numbers as a float32 matrix, wherever the graph keeps them. Without names, its feature matrix.

    All rows come a chunk at a time. Given `rows`, they come as one chunk.
    """
    matrix: Any = graph.features
    if not names or tuple(names) == graph.feature_names:
        yield from (chunk for _, chunk in _spans(matrix, rows))
        return
    position = {name.casefold(): place for place, name in enumerate(graph.feature_names)}
    position |= dict.fromkeys(graph.attributes, -1) | {name: place for place, name in enumerate(graph.feature_names)}
    places = np.array([position.get(name, position.get(name.casefold(), -1)) for name in names])
    inside, outside = np.flatnonzero(places >= 0), np.flatnonzero(places < 0)
    if sparse.issparse(matrix) and len(inside) >= max(1, min(len(names), matrix.shape[1]) / 2):
        # A sparse source names only the features that occur, so the others are zero.
        in_table = {name.casefold() for name in graph.attributes}
        outside = np.array([place for place in outside if names[place].casefold() in in_table], int)
    beside = [numbers_of(graph, names[place]) for place in outside]

    for span, chunk in _spans(matrix if len(inside) else np.empty((graph.num_nodes, 0)), rows, len(outside)):
        if len(inside) == len(names):
            yield chunk[:, places]
        elif sparse.issparse(chunk):
            parts = [chunk[:, places[inside]], *(sparse.csr_array(values[span, None]) for values in beside)]
            found = sparse.hstack(parts, format="csr", dtype=np.float32)
            columns = np.concatenate([inside, outside])[found.indices]
            yield sparse.csr_array((found.data, columns, found.indptr), (chunk.shape[0], len(names)))
        else:
            gathered = np.empty((len(chunk), len(names)), np.float32)
            gathered[:, inside] = chunk[:, places[inside]]
            gathered[:, outside] = np.column_stack([values[span] for values in beside])
            yield gathered


def _spans(matrix: Any, rows: np.ndarray | None, beside: int = 0) -> Iterator[tuple[Rows, Any]]:
    if rows is not None:
        yield rows, matrix[rows]
        release(matrix)
    elif matrix.shape[1]:
        for top, chunk in row_chunks(matrix, CELLS_PER_CHUNK + matrix.shape[1]):
            yield slice(top, top + chunk.shape[0]), chunk
    else:
        step = max(1024, CELLS_PER_CHUNK // beside)
        yield from ((slice(top, top + step), matrix[top : top + step]) for top in range(0, len(matrix), step))


def has_index_lists(graph: Graph) -> bool:
    """Features given as lists of indices are named by their position, and end at the last one that occurs."""
    return sparse.issparse(graph.features) and graph.feature_names[:1] == ("feature 0",)


def plain_id(text: str) -> str:
    """What is left of an id after a spreadsheet has had it: `0007`, `7.0` and `7` are alike, as are `ANN` and `Ann`."""
    if text.isdigit():
        return text.lstrip("0") or "0"
    return number[1] if (number := WHOLE_NUMBER.fullmatch(text)) else text.casefold()


def mismatch(graph: Graph, difference: str) -> MindGCNError:
    return MindGCNError(
        f"{graph.name}: the model was trained with {difference}. Give the same features, or train anew."
    )


def factorize(values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """A column's distinct values as plain text, and each row's place among them. Case and `7` or `7.0` do not count."""
    if values.dtype != object:
        numbers, codes = np.unique(values, return_inverse=True)
        return ["" if np.isnan(number) else f"{number:.15g}" for number in numbers.tolist()], codes
    written: dict[str, int] = {}
    codes = np.fromiter((written.setdefault(text, len(written)) for text in values.tolist()), np.int64, len(values))
    plain: dict[str, int] = {}
    merged = [plain.setdefault(_plain(text), len(plain)) for text in written]
    return list(plain), np.array(merged)[codes]


def day(text: str) -> float | None:
    """Days since 1970, if the text is an ISO date."""
    try:
        return np.datetime64(text.upper(), "s").astype(float) / DAY if ISO_DATE.fullmatch(text.upper()) else None
    except ValueError:
        return None


def date_text(days: float) -> str:
    return str(np.datetime64(int(np.clip(days, -719162, 2932896)), "D"))  # within the years 1 to 9999


def holds_dates(values: np.ndarray) -> bool:
    return values.dtype == object and day(next(filter(None, values), "")) is not None


def _plain(text: str) -> str:
    text = " ".join(text.casefold().split()).removesuffix(".")
    return f"{float(text):.15g}" if NUMBER.fullmatch(text) else text
