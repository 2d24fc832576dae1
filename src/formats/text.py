"""A text file in whichever encoding it was saved."""

from pathlib import Path

import charset_normalizer

ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


def encoding_of(content: bytes) -> str | None:
    """None if it is not text."""
    matches = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=100)  # ids look like noise
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    return None if match is None or str(match).count("\0") > len(content) / 10 else match.encoding


def read_text(path: Path) -> str:
    if encoding := encoding_of(path.read_bytes()):
        return path.read_text(encoding).removeprefix("\ufeff")
    raise ValueError("it is not text in UTF-8, GBK or marked UTF-16")
