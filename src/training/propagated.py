"""Mini-batches for a model whose only convolution reaches over several hops: the raw features are propagated first.

The step is then a plain MLP on a few rows, so a consistency loss costs the same on a graph of any size.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..dataset import Batch, Dataset
from ..features.prepared import padded
from ..runtime.workers import Team

VALIDATION_BATCH = 2048


class PropagatedBatches:
    """A training step has `batch_size` labelled nodes and `extra_nodes` from anywhere, once for each dropout sample."""

    def __init__(self, dataset: Dataset, part: str, team: Team) -> None:
        self.dataset, self.team, self.nodes, self.training = dataset, team, dataset.split.parts()[part], part == "train"
        most = team.size * ((dataset.config.batch_size or 1) if self.training else VALIDATION_BATCH)
        self.steps = math.ceil(len(self.nodes) / most)
        self.size = math.ceil(len(self.nodes) / (self.steps * team.size))
        self._only_batch = None if self.training or self.steps > 1 else [*self._validation()]

    def __len__(self) -> int:
        return self.steps

    def epoch(self, seed: int) -> Iterator[tuple[Batch, float]]:
        return self._training(seed) if self.training else iter(self._only_batch or self._validation())

    def _training(self, seed: int) -> Iterator[tuple[Batch, float]]:
        prepared, config, team = self.dataset.prepared, self.dataset.config, self.team
        samples, extra = (config.samples, config.extra_nodes) if config.consistency else (1, 0)
        # The last step is filled up from the first, since padding would count in a batch norm.
        order = np.resize(np.random.default_rng(seed).permutation(self.nodes), (self.steps, team.size, self.size))
        random = np.random.default_rng([seed, team.rank])
        for labelled in order[:, team.rank]:
            nodes = np.concatenate([labelled, random.integers(prepared.num_nodes, size=extra)])
            rows = prepared.diffusion.rows(np.tile(nodes, samples))
            rows.data *= (random.random(rows.nnz, np.float32) >= config.node_dropout) / np.float32(
                1 - config.node_dropout
            )
            inputs = prepared.propagated_inputs(rows)
            yield Batch(inputs, self.dataset.targets(labelled, 1 / (self.size * team.size), len(nodes))), 1 / self.steps

    def _validation(self) -> Iterator[tuple[Batch, float]]:
        prepared, team = self.dataset.prepared, self.team
        for shared in np.array_split(self.nodes, self.steps):
            own = shared[team.rank :: team.size]
            inputs = prepared.propagated_inputs(prepared.diffusion.rows(padded(own, self.size)))
            yield Batch(inputs, self.dataset.targets(own, 1 / len(shared), self.size)), len(shared) / len(self.nodes)
