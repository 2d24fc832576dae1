"""What a user may say about a whole graph, and the refusal of what its format cannot use."""

from dataclasses import dataclass
from typing import Any

from ..errors import MindGCNError


@dataclass(frozen=True)
class Options:
    label: Any = None
    features: Any = None
    ignore: tuple[str, ...] = ()
    weight: str | None = None

    def allow_only(self, source: object, *usable: str) -> None:
        """Refuse any other option, which would otherwise be dropped without a word."""
        for name, value in vars(self).items():
            given = bool(value) if name == "ignore" else value is not None
            if given and name not in usable:
                raise MindGCNError(f"--{name} does not apply to {source}, whose format settles that. Leave it out.")
