"""How each column spells its numbers and dates: what the user states, what a model remembers, and what is found.

A spelling is a set of words. `Reading.spellings` holds each word as `column=word`, where the column of a kind of node
is `kind.column`, and that of a table of edges `edges.column`.
"""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from ..errors import MindGCNError
from ..system.wording import listing

MARKS = ("decimal_point", "decimal_comma", "thousands_point", "thousands_comma")
UNITS = ("percent", "fraction", "any_unit")
ORDERS = ("day_first", "month_first", "year_first")
UNIX = {"unix_s": 1, "unix_ms": 10**3, "unix_us": 10**6, "unix_ns": 10**9}
PACKED = (
    *("yyyymmdd", "ddmmyyyy", "mmddyyyy", "yyyymmddhh", "yyyymmddhhmm", "yyyymmddhhmmss"),
    *("ddmmyyyyhhmm", "ddmmyyyyhhmmss", "mmddyyyyhhmm", "mmddyyyyhhmmss"),
    *("yyyymm", "mmyyyy", "yyyy.mm", "mm.yyyy"),
)
DOUBTFUL_PACKED = ("yymmdd", "ddmmyy", "mmddyy", "yyyyddmm")  # these are never taken without being stated
DATES_AS_NUMBERS = (*UNIX, *PACKED, *DOUBTFUL_PACKED, "excel", "years")
FOR_ANY_COLUMN = (*MARKS, *UNITS, *ORDERS, "steps")  # these settle a doubt, and force nothing on a column
WORDS = (*FOR_ANY_COLUMN, *DATES_AS_NUMBERS, "number", "text", "time", "not_time")

# Words that only the reader gives.
ASSUMED = "assumed"  # the cells would also fit another mark or order
UNRECORDED = "unrecorded"  # stands for every column of a model that was stored before spellings were
UNIT = "unit:"

EDGES = "edges"
SHEET = "sheet"  # in place of a separator: the source stores numbers as such, so a point is a decimal mark

CURRENCY_SIGN = r"[A-Z]{0,2}\$|[€£¥₹₽₩₺₪₫฿₱₴₦]"
CURRENCY_NAME = "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|INR|BRL|SEK|NOK|DKK|PLN|CZK|HKD|SGD|RUB|KRW|MXN|kr|zł|Kč|元|円"


@dataclass(frozen=True)
class Spelling:
    """That of one column. `remembered` is None unless the table is read for a model. Readers add to `found`."""

    name: str
    table: str = ""
    stated: frozenset[str] = frozenset()
    remembered: frozenset[str] | None = None
    found: set[str] = field(default_factory=set)

    def remembers(self, *words: str) -> bool:
        return bool(self.remembered and self.remembered.intersection(words))

    def told(self, *words: str) -> set[str]:
        """Those of these words that are stated or, if none is, remembered."""
        return set(self.stated.intersection(words) or (self.remembered or frozenset()).intersection(words))

    def flag(self, *words: str) -> str:
        return " or ".join(f"--spelling {shlex.quote(f'{self.name}={word}')}" for word in words)


@dataclass(frozen=True)
class Spellings:
    """Those of all columns of a graph that is being read, or with `within` those of one of its tables."""

    stated: tuple[str, ...] = ()
    remembered: Mapping[str, frozenset[str]] | None = None
    prefix: str = ""
    own: dict[str, Spelling] = field(default_factory=dict)
    everywhere: list[tuple[set[str], Spelling]] = field(default_factory=list)  # each with the names that it goes by

    @classmethod
    def of_graph(cls, stated: tuple[str, ...], remembered: Iterable[str] | None) -> "Spellings":
        for entry in stated:
            column, _, word = entry.rpartition("=")
            if word not in WORDS:
                raise MindGCNError(f"--spelling has no word {word!r}. Give COLUMN= and one of: {', '.join(WORDS)}.")
            if not column and word not in FOR_ANY_COLUMN:
                raise MindGCNError(f"--spelling {word} needs its column. Give --spelling COLUMN={word}.")
        return cls(stated, None if remembered is None else by_column(remembered))

    def within(self, owner: str = "") -> "Spellings":
        """For one table. `owner` is its kind of node, or EDGES."""
        return replace(self, prefix=f"{owner}." if owner else self.prefix, own={})

    def of(self, column: str, table: str = "") -> Spelling:
        if column not in self.own:
            name = self.prefix + column
            short = column.removeprefix("column_")
            names = {each.casefold() for each in (name, column, self.prefix + short, short)}
            stated = frozenset().union(*(words for key, words in by_column(self.stated).items() if key in {"", *names}))
            then = self.remembered
            remembered = None if then is None else then.get(name.casefold(), frozenset()) | then.get("", frozenset())
            self.own[column] = Spelling(name, table, stated, remembered)
            self.everywhere.append((names, self.own[column]))
        return self.own[column]

    def settled(self) -> tuple[str, ...]:
        """All that was found, for `Reading.spellings`, once every column has been read."""
        if unknown := set(by_column(self.stated)).difference({""}, *(names for names, _ in self.everywhere)):
            columns = [*dict.fromkeys(each.name for _, each in self.everywhere)]
            raise MindGCNError(
                f"--spelling names {min(unknown)!r}, which is none of the columns that are read: "
                f"{listing(columns, 20) or 'there are none'}."
            )
        return self.found()

    def found(self) -> tuple[str, ...]:
        return tuple(sorted({f"{each.name}={word}" for _, each in self.everywhere for word in each.found}))


def by_column(entries: Iterable[str]) -> dict[str, frozenset[str]]:
    """The words under each column's name in lower case. Those for all columns are under ""."""
    words: dict[str, frozenset[str]] = {}
    for column, _, word in (entry.rpartition("=") for entry in entries):
        words[column.casefold()] = words.get(column.casefold(), frozenset()) | {word}
    return words
