"""What `compare` asks of the baselines for any task, and the form in which each method's result comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...config import ConfigGCN
from ...graph import Graph, Split
from ...runs.findings import Findings
from ...tasks import Task
from ...tasks.sampling import at_most
from ...tasks.targets import Target

MOST_COMMON = 10_000


@dataclass(frozen=True, eq=False)
class Method:
    """How one method did: the scores of each seed, and the first seed's estimates for the common test examples.

    Attributes:
        terms: For each metric that those estimates do not give, the first seed's terms, whose mean it is.
    """

    name: str
    uses_edges: bool
    target: Target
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
        return " ± ".join(self.target.describe(metric).form.format(value) for value in values if value is not None)


@dataclass(frozen=True, eq=False)
class Baselines:
    """It serves any task, by having no methods. `graph` is what of it the network may see until it has been scored."""

    task: Task
    graph: Graph
    split: Split
    config: ConfigGCN

    @property
    def networks(self) -> dict[str, dict[str, Any]]:
        """Other networks to train, by name, with the settings that set them apart from the GCN."""
        return {}

    def methods(self) -> list[Method]:
        return []

    def notes(self) -> list[str]:
        """The sizes of the parts, and then what else a reader must know about the methods."""
        return [f"{self.graph.name}: {self._sizes(self.split)}."]

    def common(self, count: int) -> np.ndarray:
        """Of so many test examples, the places of those on which the gap between two methods is tested."""
        return at_most(MOST_COMMON, np.arange(count))

    def answers(self, run: Findings) -> tuple[np.ndarray, np.ndarray]:
        """A trained network's estimates for the common test examples, and their labels."""
        assert run.scored
        outputs, labels = run.task.examples.held_out(run.task.target, run.scored, run.split, "test")
        common = self.common(len(labels))
        return run.task.target.estimates(outputs[common]), labels[common]

    def terms(self, run: Findings) -> dict[str, np.ndarray]:
        """A trained network's `Method.terms`."""
        return {}

    def _sizes(self, split: Split) -> str:
        train, val, test = map(len, split.parts().values())
        return f"{train:,} training, {val:,} validation and {test:,} test {self.task.examples.noun}s"
