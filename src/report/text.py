"""Names and tables as plain text."""

from collections.abc import Sequence

PART_NAMES = {"train": "training", "val": "validation", "test": "test"}


def shortened(text: str, most: int = 26) -> str:
    """On one line, and cut in the middle, since similar names tend to differ at either end."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def text_table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
