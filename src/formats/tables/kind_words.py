"""The kinds of node that the names of columns and files speak of."""

import re
from collections.abc import Iterable

from ..names import ROLE_WORDS, words_of


def kind_in(name: str) -> str:
    """The noun in a column's name, such as movie in movieId, or "" if it has only a role, such as source."""
    words = [] if re.fullmatch(r"(column|unnamed)_\d+", name) else words_of(name)
    return "_".join(word for word in words if word not in ROLE_WORDS and not word.isdecimal() and len(word) > 1)


def kind_named_by(name: str, kinds: Iterable[str]) -> str | None:
    """The one kind that this name stands for, in the singular or the plural."""
    words, known = _singulars(name), {kind: _singulars(kind) or {kind.casefold()} for kind in kinds}
    for fitting in (
        [kind for kind in known if kind.casefold() == name.casefold()],
        [kind for kind, own in known.items() if own == words],
        [kind for kind, own in known.items() if own and own == words - ROLE_WORDS - set("0123456789")],
    ):
        if fitting:
            return fitting[0] if len(fitting) == 1 else None
    return None


def as_column_names(kinds: Iterable[str]) -> list[str]:
    """What a column of each kind's ids may be called, by which a header is told from a row of names."""
    return [name for kind in kinds for name in (kind, "_".join(sorted(_singulars(kind))))]


def _singulars(name: str) -> set[str]:
    endings = {"people": "person", "movies": "movie"}
    return {
        endings.get(word) or re.sub(r"(?<=ss)es$|(?<=\w[^su])s$", "", re.sub(r"ies$", "y", word))
        for word in words_of(name)
    }
