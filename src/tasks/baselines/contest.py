"""What `compare` asks of a task, and the form in which each method's result comes back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...config import ConfigGCN
from ...graph import Graph, Split
from ..reviews import Outcome
from ..task import Task


@dataclass(frozen=True, eq=False)
class Method:
    """How one method did: the scores of each seed, and the first seed's estimates for the common test examples.

    Attributes:
        terms: For each metric that those estimates do not give, the first seed's terms, whose mean it is.
    """

    name: str
    uses_edges: bool
    task: Task
    runs: Sequence[dict[str, float]]
    estimates: np.ndarray
    seconds: float
    terms: Mapping[str, np.ndarray] = field(default_factory=dict)

    def mean(self, metric: str) -> float:
        return float(np.mean([run[metric] for run in self.runs]))

    def deviation(self, metric: str) -> float | None:
        return float(np.std([run[metric] for run in self.runs], ddof=1)) if len(self.runs) > 1 else None

    def text(self, metric: str) -> str:
        values = self.mean(metric), self.deviation(metric)
        return " ± ".join(self.task.describe(metric).form.format(value) for value in values if value is not None)


@dataclass(frozen=True, eq=False)
class Contest(ABC):
    """`graph` is what of it the network may see until it has been scored."""

    task: Any
    graph: Graph
    split: Split
    config: ConfigGCN

    @property
    def networks(self) -> dict[str, dict[str, Any]]:
        """Other networks to train, by name, with the settings that set them apart from the GCN."""
        return {}

    @property
    @abstractmethod
    def labels(self) -> np.ndarray:
        """Those of the common test examples, which every method answers."""

    @abstractmethod
    def estimates(self, outcome: Outcome) -> np.ndarray:
        """A trained network's, for the same examples."""

    def terms(self, outcome: Outcome) -> dict[str, np.ndarray]:
        """A trained network's `Method.terms`."""
        return {}

    @abstractmethod
    def baselines(self) -> list[Method]: ...

    @abstractmethod
    def notes(self) -> list[str]:
        """The sizes of the parts, and then what else a reader must know about the methods."""
