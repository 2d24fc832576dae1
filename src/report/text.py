"""Names, notes and tables as plain text."""

from collections.abc import Container, Sequence

from .colouring import Colouring


def shortened(text: str, most: int = 26) -> str:
    """On one line, and cut in the middle, since similar names tend to differ at either end."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def sample_note(total: int, colours: Colouring, how: str = "a random sample", kind: str = "") -> str:
    """What a reader must know about the nodes in a layout."""
    drawn = len(colours.groups)
    nodes = f"All {drawn:,} {kind}nodes" if drawn == total else f"{drawn:,} of {total:,} {kind}nodes, {how}"
    return f"{nodes}. {shortened(colours.meaning, 80)}"


def text_table(rows: Sequence[Sequence[str]], flush_right: Container[int] = ()) -> str:
    """`flush_right` holds the places of the columns of numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    form = "  ".join(f"{{:{'>' if place in flush_right else '<'}{width}}}" for place, width in enumerate(widths))
    return "\n".join(form.format(*row).rstrip() for row in rows)
