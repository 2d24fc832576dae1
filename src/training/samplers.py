"""Which nodes go into each step of an epoch."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ..dataset import Dataset
from ..runtime.workers import Team
from ..tasks.examples.results import Draw


class ShuffledNodes:
    """A step covers `batch_size` nodes for each worker, and the weights of all workers' nodes average the loss."""

    def __init__(self, dataset: Dataset, nodes: np.ndarray, team: Team) -> None:
        self.dataset, self.nodes, self.team = dataset, nodes, team
        self.stride = team.size * min(dataset.config.batch_size or len(nodes), math.ceil(len(nodes) / team.size))

    def __len__(self) -> int:
        return math.ceil(len(self.nodes) / self.stride)

    def epoch(self, seed: int) -> Iterator[Draw]:
        random = np.random.default_rng(seed)
        order = random.permutation(self.nodes)
        for start in range(0, len(order), self.stride):
            shared = order[start : start + self.stride]
            own = shared[self.team.rank :: self.team.size]
            targets = partial(self.dataset.targets, own, 1 / len(shared))
            yield Draw(self.dataset.prepared, own, targets, len(shared) / len(order), int(random.integers(2**31)))
