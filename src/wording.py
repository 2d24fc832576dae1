"""Lists as they stand in notes and error messages."""

from collections.abc import Sequence


def listing(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
