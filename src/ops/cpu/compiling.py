"""Turning Python loops into machine code that is kept on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _OptionalCache(FunctionCache):
    def load_overload(self, sig: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba would also import its whole compiler, which a stored kernel does not need
        with suppress(OSError):
            return self._load_overload(sig, context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # on a full disk, the kernel compiles again next time
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with numba. The result releases the GIL, so plain threads run it in parallel."""
    # A cache file records the module's name, and one checkout can be imported both as `src` and as `mindgcn`.
    # The file is named after the function, so this gives each spelling its own.
    function.__qualname__ = f"{__package__}.{function.__qualname__}"
    reorder_sums = {"reassoc", "contract", "nsz", "arcp"}  # all of fastmath that still lets a NaN through
    compiled: Any = numba.njit(nogil=True, fastmath=reorder_sums, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache can be written
        compiled._cache = _OptionalCache(function)
    return compiled
