"""Where a table starts in a file as people save it, and what its columns are called."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice

from .. import limits
from .table import Table

SEPARATORS = "\t;,|"  # the rarer inside a cell, the earlier
SAMPLE_ROWS = 1000
SAMPLE_CELLS = 50_000
ROWS_ABOVE_HEADER = 30

END_NAME = re.compile(
    r"(?i)(source|src|from|start|head|citing|sender|起点|源|target|dst|dest|destination|to|end|tail|cited|receiver|终点|目标)"
    r"[\W_]*(node|节点)?[\W_]*(id)?"
)
USUAL_NAME = re.compile(r"(?i)(\w+[ _])?id[ _]?[12]?|node[ _]?(id|[12])?|name|label|class|split|weight|编号|姓名")
NUMERIC = re.compile(r"(?i)[-+]?[\d.,]*\d\.?(e[-+]?\d+)?")
COMMENT = ("# ", "%", "```")

Rows = list[list[str]]


def find_separator(text: str) -> str:
    """The one that cuts the most lines into the same number of cells. A space stands for any run of white space."""

    lines = list(islice(io.StringIO(text), 100))

    def regularity(separator: str) -> float:
        rows = [line.strip().split("::") for line in lines] if separator == "::" else split_rows(text, separator, 100)
        widths = [len(row) for row in rows if any(row) and not row[0].startswith(COMMENT)]
        return max(Counter(width for width in widths if width > 1).values(), default=0) / max(1, len(widths))

    best = max(SEPARATORS, key=regularity)
    if colons := regularity("::"):  # they may also stand inside ids, such as Gene::7, but hardly after two bare numbers
        rival = max(regularity(best), regularity(" "))
        if colons > rival or (colons == rival and re.match(r"\d+::\d+::", lines[len(lines) // 2])):
            return "::"
    enough = 0.6 if best == "\t" else 0.3  # tabs may be just some of the white space
    return " " if regularity(best) < min(enough, regularity(" ")) else best


def split_rows(text: str, separator: str, most: int = SAMPLE_ROWS) -> Rows:
    lines = map(single_spaced, io.StringIO(text)) if separator == " " else io.StringIO(text)
    rows: Rows = []
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # under a wrong separator, a whole row is one cell
    for row in islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), most):
        rows.append([cell.strip() for cell in row])
        if len(rows) > 2 * ROWS_ABOVE_HEADER and len(rows) * len(row) > SAMPLE_CELLS:
            break
    return rows


def single_spaced(text: str) -> str:
    if any(untidy in text for untidy in ("\t", "  ", " \n", "\n ")) or text.startswith(" "):
        return "\n".join(" ".join(line.split()) for line in text.split("\n"))
    return text


def find_header(rows: Rows, table: Table, expected: Collection[str], may_have_header: bool) -> tuple[list[str], int]:
    """The names of the columns, and the first row of data, counted from 1 as an editor or a spreadsheet shows it.

    At least one of these first rows is filled. `expected` are names that the user gave.
    """
    limits.check_count(table.name, max(map(len, rows)), limits.COLUMNS, "columns")
    filled = [sum(map(bool, row)) for row in rows]
    tabular = [i for i, row in enumerate(rows) if filled[i] and not row[0].startswith(COMMENT)] or [0]
    widths = Counter(len(rows[i]) for i in tabular)
    width = max(widths, key=lambda cells: (widths[cells], cells))
    fitting = [i for i in tabular if len(rows[i]) == width and filled[i] >= min(2, width)] or tabular
    most_filled = max(filled[i] for i in fitting)
    first_full = next(i for i in fitting if filled[i] + (not rows[i][0]) >= most_filled)

    def names_recognised(i: int) -> int:
        names = {cell for cell in rows[i] if _is_known_name(cell, expected)}
        return len(names.difference(*rows[i + 1 :])) if names else 0

    def is_named(i: int) -> bool:  # it takes more to be sure of a header that has a whole row above it
        return names_recognised(i) >= (1 if i <= first_full or not filled[i - 1] else 2)

    candidates = [
        i
        for i in range(min(len(rows), ROWS_ABOVE_HEADER))
        if (i <= first_full + 1 or not filled[i - 1]) and len(rows[i]) >= width - 1
        if filled[i] >= min(2, width) or (width == 2 and rows[i][:1] == [""])  # pandas leaves its index unnamed
        if i in tabular or len(rows[i]) == width
    ]
    headers = sorted((i for i in candidates if is_named(i)), key=lambda i: (-names_recognised(i), -filled[i]))
    headers += [i for i in (first_full, fitting[0]) if i < ROWS_ABOVE_HEADER and _stands_out(rows[i], rows[i + 1 :])]
    table.has_header = bool(headers) and may_have_header
    if table.has_header:
        start, columns = headers[0], _distinct_names(rows[headers[0]])
    else:
        start = next((i for i in tabular if i >= fitting[0] or all(map(NUMERIC.fullmatch, rows[i]))), fitting[0])
        columns = [f"column_{number + 1}" for number in range(max(len(rows[i]) for i in tabular if i >= start))]
    if any(filled[:start]):
        table.notes.append(f"Skipped the text above row {start + 1} of {table.name}.")
    return columns, start + table.has_header + 1


def _is_known_name(cell: str, expected: Collection[str]) -> bool:
    asked_for = any(cell.casefold() == name.casefold() and not name.isdigit() for name in expected)
    name = cell.removeprefix("# ")
    usual = bool(USUAL_NAME.fullmatch(name) or END_NAME.fullmatch(name))
    return asked_for or (usual and not re.fullmatch(r"(?i)(node|\w*id)[ _]?[12]", cell))


def _stands_out(row: list[str], below: Rows) -> bool:
    """Whether a row of unknown words is a header: words above numbers, or nothing like what follows."""
    columns = [[other[place] for other in below if place < len(other) and other[place]] for place in range(len(row))]
    if row[0] == "" and row[1:] == [str(number) for number in range(len(row) - 1)]:  # as pandas writes an array
        return True
    if len(row) > 3 and row == [str(number) for number in range(len(row))]:  # the same, without its index
        return True
    if any(NUMERIC.fullmatch(cell) for cell in row) and any(map(NUMERIC.fullmatch, row[:1])):
        return False
    for cell, column in zip(row, columns, strict=True):
        is_word = cell.casefold() not in ("", "na", "n/a", "nan", "null", "?") and not NUMERIC.fullmatch(cell)
        if is_word and column and all(map(NUMERIC.fullmatch, column)):
            return True
    values = set().union(*columns)
    shapes = {re.sub(r"\d+", "0", value) for value in values}
    return bool(values) and not any(cell and re.sub(r"\d+", "0", cell) in shapes for cell in row)


def _distinct_names(header: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for place, cell in enumerate(header):
        name = cell.removeprefix("# ") or f"unnamed_{place + 1}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
