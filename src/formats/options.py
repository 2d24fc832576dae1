"""What the user says about a graph now, and what a model remembers of how its training graph was read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import MindGCNError
from ..graph import Reading
from .spellings import Spellings

COLUMN_ROLES = ("ignore", "numbers", "categories", "text")
ATTRIBUTE_OPTIONS = ("label", "weight", "unlabelled", "time", "edge_time", "spellings", *COLUMN_ROLES)
ALWAYS_USABLE = ("task", "allow_leak")


@dataclass(frozen=True)
class Options:
    """`labels` and `features` hold a value or a row for each node. `features` may also be a path."""

    stated: Reading = field(default_factory=Reading)
    like: Reading | None = None
    labels: Any = None
    features: Any = None
    spellings: Spellings = field(default_factory=Spellings)

    def allow_only(self, source: object, *usable: str, arrays: bool = False) -> None:
        """Refuse any other option, which would otherwise be dropped without a word."""
        given = {"label": self.labels, "features": self.features}
        unusable = [name for name, value in given.items() if value is not None and not arrays]
        unusable += [name for name in self.stated.stated() if name not in (*usable, *ALWAYS_USABLE)]
        if unusable:
            flag = "spelling" if unusable[0] == "spellings" else unusable[0]
            raise MindGCNError(f"--{flag} does not apply to {source}, whose format settles that. Leave it out.")

    def names_in(self, *roles: str) -> list[str]:
        """The columns that are stated or remembered in these roles."""
        return [name for each in (self.stated, self.like or Reading()) for role in roles for name in each.names(role)]

    def for_columns(self, columns: Iterable[str], resolve: Callable[[str, str], str]) -> Reading:
        """The label, the time and the roles of these columns, each under the name that the source gives it.

        `resolve(name, flag)` finds a column that the user named, or raises. Remembered names count where they exist.
        """
        stated, like = self.stated, self.like or Reading()
        known = {column.casefold(): column for column in columns}
        labels = [resolve(name, "--label") for name in stated.names("label")]
        check_distinct_labels(labels)
        roles = {role: [resolve(name, f"--{role}") for name in getattr(stated, role)] for role in COLUMN_ROLES}
        role_of: dict[str, str] = {}
        for role, names in roles.items():
            for name in names:
                if role_of.setdefault(name, role) != role:
                    raise MindGCNError(f"Both --{role_of[name]} and --{role} name {name!r}. Leave it out of one.")
        if ignored := [name for name in labels if role_of.get(name) == "ignore"]:
            raise MindGCNError(f"Both --label and --ignore name {ignored[0]!r}. Leave it out of one.")
        label = tuple(labels) if isinstance(stated.label, tuple) else next(iter(labels), None)
        if label is None:
            present = filter(None, (known.get(name.casefold()) for name in like.names("label")))
            labels = [name for name in present if name not in roles["ignore"]]
            label = like.label if isinstance(like.label, tuple) else next(iter(labels), None)
        for role, names in roles.items():
            present = filter(None, (known.get(name.casefold()) for name in getattr(like, role)))
            names += [name for name in present if name not in role_of and (name not in labels or role != "ignore")]
        time = None
        if not self.for_labels().predicts_links:  # whose time is that of the edges
            time = resolve(stated.time, "--time") if stated.time else known.get((like.time or "").casefold())
        if stated.time and time and (time in labels or time in role_of):
            other = "label" if time in labels else role_of[time]
            raise MindGCNError(f"Both --time and --{other} name {time!r}. Leave it out of one.")
        merged: dict[str, Any] = {role: tuple(dict.fromkeys(names)) for role, names in roles.items()}
        leaks = tuple(known.get(name.casefold(), name) for name in stated.allow_leak or like.allow_leak)
        return replace(self.for_labels(), label=label, time=time, allow_leak=leaks, **merged)

    def for_labels(self) -> Reading:
        """What is stated, with the remembered meaning of the labels."""
        like = self.like or Reading()
        several = like.label if isinstance(like.label, tuple) else None
        return self.stated.filled_from(
            Reading(label=several, label_meanings=like.label_meanings, unlabelled=like.unlabelled, task=like.task)
        )


def check_distinct_labels(names: Sequence[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise MindGCNError(f"--label names the column {repeated[0]!r} twice. Give the name of each column once.")
