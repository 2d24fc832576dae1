"""What the user says about a graph now, and what a model remembers of how its training graph was read."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import MindGCNError
from ..graph import Reading
from .names import find_name
from .spellings import Spellings

SINGLE_ROLES = ("label", "id", "time")  # each usually names one column
COLUMN_ROLES = ("ignore", "numbers", "categories", "text")
ATTRIBUTE_OPTIONS = ("label", "weight", "unlabelled", "time", "edge_time", "spellings", *COLUMN_ROLES)
ALWAYS_USABLE = ("task", "allow_leak")


@dataclass(frozen=True)
class Options:
    """All that a reader goes by. None asks which task follows.

    Attributes:
        labels: With `features`, a value or a row for each node. `features` may also be a path.
        seeks_label: If not, labels that come with the source are only carried along.
        time_is_of_edges: Whether `time` names a column of the edges, and not of the nodes.
    """

    stated: Reading = field(default_factory=Reading)
    like: Reading | None = None
    labels: Any = None
    features: Any = None
    spellings: Spellings = field(default_factory=Spellings)
    seeks_label: bool = True
    time_is_of_edges: bool = False

    @property
    def remembered(self) -> Reading:
        return self.like or Reading()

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
        return [name for each in (self.stated, self.remembered) for role in roles for name in each.names(role)]

    def for_columns(self, columns: Collection[str], resolve: Callable[[str, str], str]) -> Reading:
        """The label, the time and the roles of these columns, each under the name that the source gives it.

        `resolve(name, flag)` finds a column that the user named, or raises. Remembered names count where they exist.
        """
        stated, like = self.stated, self.remembered
        role_of: dict[str, str] = {}
        roles = {role: [resolve(name, f"--{role}") for name in stated.names(role)] for role in ("label", *COLUMN_ROLES)}
        roles["time"] = [] if self.time_is_of_edges else [resolve(name, "--time") for name in stated.names("time")]
        check_distinct_labels(roles["label"])
        for role in (*COLUMN_ROLES, "label", "time"):
            for name in roles[role]:
                other, role_of[name] = role_of.get(name, role), role
                if other != role and (role != "label" or other == "ignore"):  # a label may be given a type
                    first, second = (other, role) if role in COLUMN_ROLES else (role, other)
                    raise MindGCNError(f"Both --{first} and --{second} name {name!r}. Leave it out of one.")

        def present(role: str) -> list[str]:
            return [*filter(None, (find_name(name, columns) for name in like.names(role)))]

        labels = roles["label"] or [name for name in present("label") if name not in roles["ignore"]]
        times = roles["time"] or ([] if self.time_is_of_edges else present("time"))
        typed = {name for role in COLUMN_ROLES for name in roles[role]}
        merged: dict[str, Any] = {}
        for role in COLUMN_ROLES:
            kept = [name for name in present(role) if name not in typed and (name not in labels or role != "ignore")]
            merged[role] = tuple(dict.fromkeys(roles[role] + kept))
        label = like.label if isinstance(like.label, tuple) else one_or_several(labels)
        leaks = tuple(find_name(name, columns) or name for name in stated.allow_leak or like.allow_leak)
        return replace(self.for_labels(), label=label, time=next(iter(times), None), allow_leak=leaks, **merged)

    def for_labels(self) -> Reading:
        """What is stated, with the remembered meaning of the labels."""
        like = self.remembered
        several = like.label if isinstance(like.label, tuple) else None
        return self.stated.filled_from(
            Reading(label=several, label_meanings=like.label_meanings, unlabelled=like.unlabelled, task=like.task)
        )

    def stated_edge_time(self, node_time: str | None) -> tuple[str | None, str]:
        """The column of the edges that the user names as their time, and the flag that does so."""
        if not self.stated.edge_time:
            return self.stated.time if self.time_is_of_edges else None, "--time"
        if not (node_time or self.time_is_of_edges or self.like):
            raise MindGCNError(
                "--edge_time dates the edges for a split by time. Name the time of the nodes with --time."
            )
        return self.stated.edge_time, "--edge_time"


def one_or_several(names: Sequence[str]) -> str | tuple[str, ...] | None:
    """As `Reading.label` holds them."""
    return tuple(names) if len(names) > 1 else next(iter(names), None)


def check_distinct_labels(names: Sequence[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise MindGCNError(f"--label names the column {repeated[0]!r} twice. Give the name of each column once.")
