"""Turning Python loops into machine code that is kept on disk."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba import extending

intrinsic: Any = extending.intrinsic  # its declared type keeps the first argument, which numba supplies

REORDER_SUMS = {"reassoc", "contract", "nsz", "arcp"}  # all of fastmath that still lets a NaN through
_FOLDERS = Path(__file__).parent, Path(__file__).parents[2] / "tasks" / "links"  # where kernels call across files
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for folder in _FOLDERS for path in sorted(folder.glob("*.py"))))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with numba. The result releases the GIL, so plain threads run it in parallel."""
    # numba names a cache file after the function. The package's name keeps `src` and `mindgcn` apart, and the checksum
    # retires a kernel when one that it calls from another file changes, which numba would not notice.
    function.__qualname__ = f"{__package__}.{_SOURCES:x}.{function.__qualname__}"
    # A kernel that is not inlined runs as whichever caller's copy was loaded first, and the copies round differently.
    options: dict[str, Any] = {"nogil": True, "fastmath": REORDER_SUMS, "error_model": "numpy", "forceinline": True}
    try:
        compiled: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(**options)(function)
    with suppress(ImportError, AttributeError):  # a numba without these private names keeps its own, slower start
        _shorten_start(compiled._cache)
    return compiled


def _shorten_start(cache: Any) -> None:
    """Load without importing numba's whole compiler, which a stored kernel does not need, and survive a full disk."""
    from numba.core.runtime import rtsys

    initialize, load, save = rtsys.initialize, cache._load_overload, cache.save_overload

    def load_overload(signature: Any, context: Any) -> Any:
        initialize(context)
        with suppress(OSError):
            return load(signature, context)

    def save_overload(*arguments: Any) -> None:
        with suppress(OSError):  # the kernel then compiles again next time
            save(*arguments)

    cache.load_overload, cache.save_overload = load_overload, save_overload
