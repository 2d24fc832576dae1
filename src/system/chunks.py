"""Arrays too large to hold whole: written to a mapped scratch file chunk by chunk, and read back chunk by chunk."""

import mmap
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError

IN_MEMORY_BYTES = 2**27
FEW_BYTES = 2**22


class GrowingArray:
    """Rows that are appended in memory at first, and in a scratch file once they are many."""

    def __init__(self, *, on_disk: bool = False) -> None:
        self._allowance = 0 if on_disk else IN_MEMORY_BYTES
        self._chunks: list[np.ndarray] = []
        self._room: np.ndarray | None = None
        self._file: IO[bytes] | None = None
        self._bytes = 0

    def append(self, chunk: np.ndarray) -> None:
        self._chunks.append(np.ascontiguousarray(chunk))
        self._bytes += chunk.nbytes
        if self._bytes <= self._allowance:
            if self._bytes > FEW_BYTES:
                self._move_into_room()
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
        self._chunks, self._room = [chunk[:0].copy()], None

    def _move_into_room(self) -> None:
        """Room for the whole allowance costs nothing until it is filled, and each chunk can then reuse the last's."""
        last, rows = self._chunks[-1], sum(map(len, self._chunks))
        if self._room is None:
            self._room = np.empty((self._allowance * rows // self._bytes, *last.shape[1:]), last.dtype)
            np.concatenate(self._chunks, out=self._room[:rows])
        else:
            self._room[rows - len(last) : rows] = last
        self._chunks = [self._room[:rows]]

    def finish(self) -> np.ndarray:
        chunks, room, self._chunks, self._room = self._chunks, self._room, [], None
        if room is not None:
            room.resize(chunks.pop().shape, refcheck=False)  # that was the only view of it
            return room
        if self._file is None:
            return np.concatenate(chunks)
        with self._file:
            return np.asarray(np.memmap(self._file, chunks[0].dtype, "r+")).reshape(-1, *chunks[0].shape[1:])


class GrowingSparseArray:
    """The same for bands of rows of a sparse matrix."""

    def __init__(self) -> None:
        self._data, self._indices = GrowingArray(), GrowingArray()
        self._lengths: list[np.ndarray] = []

    def append(self, band: sparse.csr_array) -> None:
        self._data.append(band.data.astype(np.float32, copy=False))
        self._indices.append(band.indices.astype(np.int32, copy=False))
        self._lengths.append(np.diff(band.indptr))

    def finish(self, columns: int) -> sparse.csr_array:
        starts = np.concatenate([[0], *self._lengths]).cumsum()
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
        return sparse.csr_array((self._data.finish(), self._indices.finish(), starts), (len(starts) - 1, columns))


def row_chunks(matrix: Any, cells: int) -> Iterator[tuple[int, Any]]:
    """The first row's number and the rows, about `cells` stored values at a time. Those already read are let go."""
    rows = matrix.shape[0]
    step = max(1, cells * rows // max(1, matrix.size))  # a sparse matrix counts only what it stores
    for top in range(0, rows, step):
        yield top, row_band(matrix, top, top + step)
        release(matrix)


def row_band(matrix: Any, top: int, bottom: int) -> Any:
    """matrix[top:bottom], which SciPy would cut by testing the column of every stored value."""
    if top == 0 and bottom >= matrix.shape[0]:
        return matrix
    if not isinstance(matrix, sparse.csr_array):
        return matrix[top:bottom]
    starts = matrix.indptr[top : bottom + 1]
    stored = slice(starts[0], starts[-1])
    parts = matrix.data[stored].copy(), matrix.indices[stored].copy(), starts - starts[0]
    return sparse.csr_array(parts, (len(starts) - 1, matrix.shape[1]))


def release(matrix: Any) -> None:
    """Take a mapped matrix out of the process's resident memory. The system still caches its file."""
    for array in (matrix.data, matrix.indices) if sparse.issparse(matrix) else (matrix,):
        while isinstance(array.base, np.ndarray):
            array = array.base
        # Changes to a copy-on-write map exist only in memory.
        if isinstance(array, np.memmap) and array.mode in ("r", "r+") and hasattr(array.base, "madvise"):
            array.base.madvise(mmap.MADV_DONTNEED)
