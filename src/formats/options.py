"""What the user says about a graph now, and what a model remembers of how its training graph was read."""

from collections.abc import Callable, Iterable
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
        values = [getattr(reading, role) for reading in (self.stated, self.like or Reading()) for role in roles]
        return [name for value in values if value for name in ([value] if isinstance(value, str) else value)]

    def for_columns(self, columns: Iterable[str], resolve: Callable[[str, str], str]) -> Reading:
        """The label, the time and the roles of these columns, each under the name that the source gives it.

        `resolve(name, flag)` finds a column that the user named, or raises. Remembered names count where they exist.
        """
        stated, like = self.stated, self.like or Reading()
        known = {column.casefold(): column for column in columns}
        label = None if stated.label is None else resolve(stated.label, "--label")
        roles = {role: [resolve(name, f"--{role}") for name in getattr(stated, role)] for role in COLUMN_ROLES}
        role_of: dict[str, str] = {}
        for role, names in roles.items():
            for name in names:
                if role_of.setdefault(name, role) != role:
                    raise MindGCNError(f"Both --{role_of[name]} and --{role} name {name!r}. Leave it out of one.")
        if label is not None and role_of.get(label) == "ignore":
            raise MindGCNError(f"Both --label and --ignore name {label!r}. Leave it out of one.")
        if label is None and (remembered := known.get((like.label or "").casefold())) not in roles["ignore"]:
            label = remembered
        for role, names in roles.items():
            present = filter(None, (known.get(name.casefold()) for name in getattr(like, role)))
            names += [name for name in present if name not in role_of and (name != label or role != "ignore")]
        time = None
        if not self.for_labels().predicts_links:  # whose time is that of the edges
            time = resolve(stated.time, "--time") if stated.time else known.get((like.time or "").casefold())
        if stated.time and time and (time == label or time in role_of):
            other = "label" if time == label else role_of[time]
            raise MindGCNError(f"Both --time and --{other} name {time!r}. Leave it out of one.")
        merged: dict[str, Any] = {role: tuple(dict.fromkeys(names)) for role, names in roles.items()}
        leaks = tuple(known.get(name.casefold(), name) for name in stated.allow_leak or like.allow_leak)
        return replace(self.for_labels(), label=label, time=time, allow_leak=leaks, **merged)

    def for_labels(self) -> Reading:
        """What is stated, with the remembered meaning of the labels."""
        like = self.like or Reading()
        return self.stated.filled_from(Reading(unlabelled=like.unlabelled, task=like.task))
