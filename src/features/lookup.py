"""A column of any graph, found by name and read the way the training graph's was."""

import re
from typing import Any

import numpy as np

from ..errors import MindGCNError
from ..graph import Graph, dense

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?")


def column_of(graph: Graph, name: str) -> np.ndarray:
    names = [*graph.attributes, *graph.feature_names]
    match = name if name in names else next((other for other in names if other.casefold() == name.casefold()), None)
    if match is None:
        raise mismatch(graph, f"the column {name!r}, which this graph lacks")
    if match in graph.attributes:
        return graph.attributes[match]
    matrix: Any = graph.features
    return dense(matrix[:, [graph.feature_names.index(match)]])[:, 0].astype(np.float64)


def numbers_of(graph: Graph, name: str, *, dates: bool = False) -> np.ndarray:
    values = column_of(graph, name)
    if values.dtype != object and not dates:
        return values
    distinct, codes = factorize(values)
    numbers = [day(text) if dates else float(text) if NUMBER.fullmatch(text) else None for text in distinct]
    for text, number in zip(distinct, numbers, strict=True):
        if text and number is None:
            raise mismatch(
                graph, f"{'dates' if dates else 'numbers'} in the column {name!r}, which here holds {text!r}"
            )
    return np.array(numbers, float)[codes]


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
        return np.datetime64(text.upper(), "s").astype(float) / 86400 if ISO_DATE.fullmatch(text.upper()) else None
    except ValueError:
        return None


def _plain(text: str) -> str:
    text = " ".join(text.casefold().split()).removesuffix(".")
    return f"{float(text):.15g}" if NUMBER.fullmatch(text) else text
