"""Turning Python loops into machine code that is kept on disk."""

import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba import extending
from numba.core import caching

intrinsic: Any = extending.intrinsic  # its declared type keeps the first argument, which numba supplies

REORDER_SUMS = {"reassoc", "contract", "nsz", "arcp"}  # all of fastmath that still lets a NaN through


@cache
def _sources() -> int:
    """A checksum of every folder with kernels, which also holds the constants that they read."""
    texts = {path: path.read_bytes() for path in Path(__file__).parents[__package__.count(".")].rglob("*.py")}
    folders = {path.parent for path, text in texts.items() if b"@kernel" in text}
    return zlib.crc32(b"".join(texts[path] for path in sorted(texts) if path.parent in folders))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with numba. The result releases the GIL, so plain threads run it in parallel."""
    # numba names a cache file after the function. The package's name keeps `src` and `mindgcn` apart, and the checksum
    # retires a kernel when one that it calls from another file changes, which numba would not notice.
    function.__qualname__ = f"{__package__}.{_sources():x}.{function.__qualname__}"
    # A kernel that is not inlined runs as whichever caller's copy was loaded first, and the copies round differently.
    options: dict[str, Any] = {"nogil": True, "fastmath": REORDER_SUMS, "error_model": "numpy", "forceinline": True}
    try:
        compiled: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(**options)(function)
    with suppress(ImportError, AttributeError):  # a numba without these private names keeps its own, slower start
        compiled._cache._cache_file.__class__ = _CheckedFiles
        _shorten_start(compiled._cache)
    return compiled


class _CheckedFiles(caching.IndexDataCacheFile):
    """Each file ends in a checksum. A damaged one counts as absent, so its kernel is compiled and stored again.

    numba itself would raise on a file that is cut short, and run the machine code of one whose bytes have changed.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        stored_key, data = super().load(key) or (None, None)
        return data if stored_key == key else None  # a new index can name a file that holds another signature

    def _load_index(self) -> dict:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[io.BytesIO]:
        yield (buffer := io.BytesIO())
        with super()._open_for_write(filepath) as file:
            file.write(buffer.getvalue() + _checksum(buffer.getvalue()))


def _is_whole(path: str) -> bool:
    with suppress(OSError):
        content = Path(path).read_bytes()
        return content[-4:] == _checksum(content[:-4])
    return False


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content, 1).to_bytes(4, "little")  # from 0, four zeros would pass for a whole file


def _shorten_start(stored: Any) -> None:
    """Load without importing numba's whole compiler, which a stored kernel does not need, and survive a full disk."""
    from numba.core.runtime import rtsys

    initialize, load, save = rtsys.initialize, stored._load_overload, stored.save_overload

    def load_overload(signature: Any, context: Any) -> Any:
        initialize(context)
        with suppress(OSError):
            return load(signature, context)

    def save_overload(*arguments: Any) -> None:
        with suppress(OSError):  # the kernel then compiles again next time
            save(*arguments)

    stored.load_overload, stored.save_overload = load_overload, save_overload
