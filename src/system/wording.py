"""Names as people expect to see them: sorted, and listed in a note or an error."""

import math
import re
from collections.abc import Sequence


def natural_key(name: str) -> tuple[float, list[str], str]:
    """Sorts 2 before 10, and x2 before x10."""
    value = float(name) if re.fullmatch(r"-?\d+(\.\d+)?", name) else math.inf
    return value, [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name.casefold())], name


def listing(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
