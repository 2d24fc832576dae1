"""Tables that are given under a name: `KIND=FILE` on the command line, or a dict in Python."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import MindGCNError

NAME = r"\w[\w -]*"
MONTHS = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
PART_WORD = re.compile(
    r"(?i)\d+|[a-z]|first|second|third|fourth|last|one|two|three|half|part|chunk|shard|batch|page|rest|more|extra|new|"
    rf"old|later|earlier|latest|copy|train|val|valid|test|{MONTHS}"
)


class Keyed(NamedTuple):
    """`key` is a kind for nodes. For edges it is a relation's name, its two kinds, or the name between the kinds."""

    key: tuple[str, ...]
    source: Any

    @property
    def end_kinds(self) -> tuple[str, ...]:
        """The two that a table of edges is said to join, or none."""
        return (self.key[0], self.key[-1]) if len(self.key) > 1 else ()

    @property
    def relation_name(self) -> str:
        """The name that is given, or else the file's without the words that only tell its parts apart."""
        if len(self.key) % 2:
            return self.key[len(self.key) // 2]
        stem = stem_of(self.source) if is_path(self.source) else ""
        stem = re.sub(r"(?i)(?<![^\W_])(?=[a-f]*\d)[\da-f]{4,}(?![^\W_])", "", stem)  # dates, and Spark's UUIDs
        words = re.findall(r"(?i)(?:layer|relation|rel|type)[_-]?\d+|[^\W\d_]+|\d+", stem)
        return "_".join(word.casefold() for word in words if not PART_WORD.fullmatch(word))


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_frame(source: Any) -> bool:
    return hasattr(type(source), "columns")


def split_key(text: str) -> tuple[str, str]:
    """`author=a.csv` is `author=` and `a.csv`, unless a file has that whole name."""
    match = re.fullmatch(rf"({NAME}(?::{NAME})*=)(.+)", text)
    return (match[1], match[2]) if match and not os.path.lexists(text) else ("", text)


def keyed(given: Any, flag: str) -> list[Keyed]:
    """Each table, with an empty key if it has none. A list of pairs is one table, and a list of tables is several."""

    def is_table(source: Any) -> bool:
        return is_path(source) or is_frame(source) or getattr(source, "ndim", 0) == 2

    if isinstance(given, Mapping):
        return [Keyed(_checked(key, flag), each.source) for key, some in given.items() for each in keyed(some, flag)]
    is_list = isinstance(given, list | tuple) and len(given) > 0 and all(map(is_table, given))
    tables = list(given) if is_list else [] if given is None else [given]
    parts = [split_key(source) if isinstance(source, str) else ("", source) for source in tables]
    return [Keyed(_checked(key[:-1], flag) if key else (), source) for key, source in parts]


def stem_of(file: Any) -> str:
    return Path(file).name.partition(".")[0]


def _checked(key: Any, flag: str) -> tuple[str, ...]:
    names = tuple(map(str, key)) if isinstance(key, tuple) else tuple(str(key).split(":"))
    if not 0 < len(names) <= (3 if flag == "--edges" else 1) or not all(re.fullmatch(NAME, name) for name in names):
        forms = "NAME, KIND:KIND or KIND:NAME:KIND" if flag == "--edges" else "the name of one kind"
        raise MindGCNError(f"{flag} has a table under {key!r}. Give {forms}, in letters, digits, spaces, _ and -.")
    return names
