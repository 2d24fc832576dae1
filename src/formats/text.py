"""A text file in whichever encoding it was saved."""

from pathlib import Path

import charset_normalizer

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]


def read_text(path: Path) -> str:
    match = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None:
        raise ValueError("it is not text")
    return str(match)
