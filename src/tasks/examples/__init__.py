"""What one row of the answer is about. `Examples` says what a kind of example owns, and each kind has a file."""

from collections.abc import Mapping
from typing import Any

from ...graph import Graph
from ..targets.base import stored_fields
from .base import Examples
from .nodes import Nodes
from .pairs import Pairs

__all__ = ["Examples", "Nodes", "Pairs"]

EXAMPLES: list[type[Examples]] = [Pairs, Nodes]  # the first that suits is taken


def examples_type_of(graph: Graph) -> type[Examples]:
    return next(each for each in EXAMPLES if each.suits(graph))


def examples_from_json(stored: Mapping[str, Any]) -> Examples:
    kind = {each.name: each for each in EXAMPLES}[stored["examples"]]
    return kind(**stored_fields(kind, stored))
