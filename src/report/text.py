"""Names and tables as plain text."""

from collections.abc import Container, Sequence


def shortened(text: str, most: int = 26) -> str:
    """On one line, and cut in the middle, since similar names tend to differ at either end."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def text_table(rows: Sequence[Sequence[str]], flush_right: Container[int] = ()) -> str:
    """`flush_right` holds the places of the columns of numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    form = "  ".join(f"{{:{'>' if place in flush_right else '<'}{width}}}" for place, width in enumerate(widths))
    return "\n".join(form.format(*row).rstrip() for row in rows)
