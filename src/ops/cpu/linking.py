"""A C function under a name that the system's loader finds.

MindSpore hands its own buffers only to operators that it loads from a shared library; a Python operator gets copies,
which doubles a large graph's memory. So this writes a library without code: an ELF file with one absolute symbol, whose
value is the function's address in this process.
"""

import ctypes
import os
import struct
import sys
import tempfile
from functools import cache
from pathlib import Path

SYMBOL = "run"

_HEADER, _SEGMENT = 64, 56  # bytes
_LOAD, _DYNAMIC, _STACK, _READ_WRITE = 1, 2, 0x6474E551, 6
_HASH_AT, _NAMES_AT, _SYMBOLS_AT, _NAMES_SIZE, _SYMBOL_SIZE = 4, 5, 6, 10, 11
_GLOBAL_FUNCTION, _ABSOLUTE = 0x12, 0xFFF1


def library_for(address: int) -> Path | None:
    """A library whose SYMBOL is the function at this address, or None where the loader takes no such library."""
    if "MS_CUSTOM_AOT_WHITE_LIST" in os.environ:  # someone has limited where MindSpore may load libraries from
        return None
    try:
        path = Path(_folder().name, f"{address:x}.so")
        if not path.exists():  # writing over a library that is loaded would corrupt it
            path.write_bytes(_elf(address))
        found = ctypes.cast(ctypes.CDLL(str(path))[SYMBOL], ctypes.c_void_p).value
    except (OSError, AttributeError):
        return None
    return path if found == address else None


@cache
def _folder() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="mindgcn-")


def _elf(address: int) -> bytes:
    with Path(sys.executable).open("rb") as interpreter:
        machine = interpreter.read(20)[18:]
    symbols = bytes(24) + struct.pack("<IBBHQQ", 1, _GLOBAL_FUNCTION, 0, _ABSOLUTE, address, 0)
    lookup = struct.pack("<5I4x", 1, 2, 1, 0, 0)  # one bucket, holding symbol 1
    names = f"\0{SYMBOL}\0".encode().ljust(8, b"\0")

    start = _HEADER + 3 * _SEGMENT
    places = {_SYMBOLS_AT: start, _HASH_AT: start + len(symbols), _NAMES_AT: start + len(symbols + lookup)}
    entries = [*places.items(), (_NAMES_SIZE, len(names)), (_SYMBOL_SIZE, 24), (0, 0)]
    dynamic = b"".join(struct.pack("<qQ", *entry) for entry in entries)
    tables = symbols + lookup + names

    def segment(kind: int, offset: int, size: int, alignment: int) -> bytes:
        return struct.pack("<2I6Q", kind, _READ_WRITE, offset, offset, offset, size, size, alignment)

    return b"".join(
        [
            b"\x7fELF\2\1\1".ljust(16, b"\0"),  # 64 bits, little-endian
            struct.pack("<H2sI3QI6H", 3, machine, 1, 0, _HEADER, 0, 0, _HEADER, _SEGMENT, 3, 0, 0, 0),
            segment(_LOAD, 0, start + len(tables + dynamic), 1 << 16),
            segment(_DYNAMIC, start + len(tables), len(dynamic), 8),
            segment(_STACK, 0, 0, 16),  # without it, the loader would make the stack executable
            tables,
            dynamic,
        ]
    )
