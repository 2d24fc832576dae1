"""Rows of JSON, and cells separated by `::`, written again as text with tabs, which is what the parser takes."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from ...errors import MindGCNError
from .table import Table

JSON_START = re.compile(r'\s*(\[\s*([\[{]|(-?[\d.]+|"[^"\n]*")\s*,)|\{\s*")')


def is_json(text: str) -> bool:
    """It is not where a first cell such as [0, 1] is followed by further cells."""
    if not JSON_START.match(text):
        return False
    line = text.lstrip().partition("\n")[0]
    with suppress(json.JSONDecodeError):
        return not line[json.JSONDecoder().raw_decode(line)[1] :].strip(", \t")
    return True


def from_double_colons(blocks: Iterable[str]) -> Iterator[str]:
    """Such files quote nothing, so a quotation mark is part of its cell."""
    for block in blocks:
        if '"' in block or "\t" in block:
            yield _with_tabs(line.split("::") for line in block.removesuffix("\n").split("\n"))
        else:
            yield block.replace("::", "\t")


def from_json(first: str, blocks: Iterable[str], table: Table) -> Iterator[str]:
    """A list or an object for each row, either one on each line or all in one list. The keys become the header."""
    name = table.name
    columns: list[str] | None = None
    for rows in _json_rows(first, blocks, name):
        if all(isinstance(row, dict) for row in rows):
            keys = list(dict.fromkeys(chain.from_iterable(rows)))
            header, columns = ([keys], keys) if columns is None else ([], columns)
            if late := [key for key in keys if key not in columns]:
                raise MindGCNError(f"{name} has {late[0]!r} only in later rows. Give the first row every key.")
            rows = header + [[row.get(key) for key in columns] for row in rows]
        elif columns is not None or not all(isinstance(row, list) for row in rows):
            raise _not_rows(name)
        if table.role == "edges" and any(len(row) == 2 and isinstance(row[1], list) for row in rows):
            raise MindGCNError(f"{name} has a list where an edge should end. Write each edge as a row of its own.")
        yield _with_tabs(map(_cell, row) for row in rows)


def _json_rows(first: str, blocks: Iterable[str], name: str) -> Iterator[list]:
    line = 0
    try:
        start, _, rest = first.strip().partition("\n")
        if not rest or not start.rstrip().endswith(("]", "}")):
            document = json.loads("".join([first, *blocks]))
            values = document.values() if isinstance(document, dict) else document
            is_row = not any(isinstance(value, list | dict) for value in values)
            if isinstance(document, dict) and not is_row:
                raise _not_rows(name)
            yield [document] if is_row else document
            return
        for block in chain([first], blocks):
            rows = []
            for text in block.removesuffix("\n").split("\n"):
                rows += [json.loads(text.rstrip(", "))] if text.strip() else []
                line += 1
            yield rows
    except json.JSONDecodeError as error:
        raise MindGCNError(
            f"{name} starts as JSON, but line {line + error.lineno:,} is none ({error.msg}). Correct it, or save the "
            "table as CSV."
        ) from error


def _not_rows(name: str) -> MindGCNError:
    return MindGCNError(
        f'{name} is JSON, but not a table. Write each row as a list or as an object, such as [1, 2] or {{"source": 1, '
        '"target": 2}, or save the table as CSV.'
    )


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _with_tabs(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()
