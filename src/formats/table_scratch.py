"""Arrays that grow chunk by chunk, and move to a memory-mapped scratch file once they are large."""

import tempfile
from typing import IO

import numpy as np

from ..errors import MindGCNError

IN_MEMORY_BYTES = 2**26


class GrowingArray:
    def __init__(self, *, on_disk: bool = False) -> None:
        self._allowance = 0 if on_disk else IN_MEMORY_BYTES
        self._chunks: list[np.ndarray] = []
        self._file: IO[bytes] | None = None
        self._bytes = 0

    def append(self, chunk: np.ndarray) -> None:
        self._chunks.append(np.ascontiguousarray(chunk))
        self._bytes += chunk.nbytes
        if self._bytes <= self._allowance:
            return
        try:
            # The file has no name, so its space comes back with the last array that maps it, even after a crash.
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._file.writelines(held.data for held in self._chunks)
            self._file.flush()
        except OSError as error:
            raise MindGCNError(
                f"Cannot write scratch files in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a larger disk."
            ) from error
        self._chunks = [chunk[:0].copy()]

    def finish(self) -> np.ndarray:
        chunks, self._chunks = self._chunks, []
        if self._file is None:
            return np.concatenate(chunks)
        with self._file:
            return np.memmap(self._file, chunks[0].dtype, "r+").reshape(-1, *chunks[0].shape[1:])
