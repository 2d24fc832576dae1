"""Turning Python loops into machine code that is kept on disk."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with numba. The result releases the GIL, so plain threads run it in parallel."""
    # A cache file records the module's name, and one checkout can be imported both as `src` and as `mindgcn`.
    # The file is named after the function, so this gives each spelling its own.
    function.__qualname__ = f"{__package__}.{function.__qualname__}"
    reorder_sums = {"reassoc", "contract", "nsz", "arcp"}  # all of fastmath that still lets a NaN through
    return numba.njit(cache=True, nogil=True, fastmath=reorder_sums, error_model="numpy")(function)
