"""Settings for a graph: a preset's, overridden by those that the user named."""

from typing import Any

from ..config import ConfigGCN
from ..graph import Graph, Split
from .workers import Team


def choose_settings(graph: Graph, split: Split, given: dict[str, Any], team: Team) -> tuple[ConfigGCN, list[str]]:
    """The settings, and sentences on why."""
    return ConfigGCN(**given | {"preset": "paper"}), ["Preset paper: the settings of Kipf & Welling."]
