"""Keeping the few largest of many values, inside a kernel."""

import numpy as np

from .compiling import kernel


@kernel
def insert(values: np.ndarray, items: np.ndarray, value: float, item: int) -> None:
    """Put an item in its place in a list of falling values, of which it has to beat the last."""
    place = len(values) - 1
    while place and values[place - 1] < value:
        values[place], items[place] = values[place - 1], items[place - 1]
        place -= 1
    values[place], items[place] = value, item
