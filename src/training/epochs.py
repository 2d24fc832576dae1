"""An epoch is a pass over the training nodes and one over the validation nodes, on the whole graph or in batches."""

from collections.abc import Callable
from itertools import count

import numpy as np

from ..dataset import Batch, Dataset
from ..framework import Tensor, nn, ops
from ..metrics import LossAccuracyWrapper, TrainNetWrapper
from ..ops.cpu.callback import raise_failure
from ..ops.step import CompiledStep
from ..runtime.workers import Team
from ..system import interrupts
from .batches import MiniBatches


class WholeGraphEpochs:
    """One step on the exact receptive field of the training nodes. With validation, it is a single compiled call."""

    steps = 1

    def __init__(self, dataset: Dataset, learner: TrainNetWrapper, scorer: LossAccuracyWrapper) -> None:
        self._run = CompiledStep(_LearnThenScore(learner, scorer)).bind(*dataset.whole_graph_batches())

    def __call__(self, seed: int) -> list[float]:
        """Loss and accuracy of training, then of validation."""
        return _finished(self._run(_seed_tensor(seed)))


class MiniBatchEpochs:
    def __init__(self, dataset: Dataset, learner: TrainNetWrapper, scorer: LossAccuracyWrapper, team: Team) -> None:
        self.team, self._learn, self._score = team, CompiledStep(learner), CompiledStep(scorer)
        self._training = MiniBatches(dataset, dataset.split.train, True, team)
        self._validation = MiniBatches(dataset, dataset.split.val, False, team)
        self.steps = len(self._training)

    def __call__(self, seed: int) -> list[float]:
        """Loss and accuracy of training, then of validation."""
        seeds = count(seed + self.team.rank * 0x7FEB352D, 0x9E3779B1)
        learned = self._mean(self._training, seed, lambda batch: self._learn.bind(*batch)(_seed_tensor(next(seeds))))
        # Validation draws the same batches every time, so that its figures move only with the weights.
        return learned + self._mean(self._validation, 0, lambda batch: self._score.bind(*batch)())

    def _mean(self, batches: MiniBatches, seed: int, step: Callable[[Batch], Tensor]) -> list[float]:
        totals = np.zeros(2)
        for batch, share in batches.epoch(seed):
            interrupts.check()
            totals += share * np.array(_finished(step(batch)))
        return self.team.total(totals).tolist()


class _LearnThenScore(nn.Cell):
    def __init__(self, learner: TrainNetWrapper, scorer: LossAccuracyWrapper) -> None:
        super().__init__(auto_prefix=False)
        self.learner, self.scorer = learner, scorer

    def construct(self, training: tuple, validation: tuple, seed: Tensor) -> Tensor:
        inputs, targets = training
        return ops.concat([self.learner(inputs, targets, seed), self.scorer(*validation)])


def _seed_tensor(seed: int) -> Tensor:
    return Tensor.from_numpy(np.array([seed % 2**30], np.int32))


def _finished(figures: Tensor) -> list[float]:
    values = figures.asnumpy().tolist()  # waits for the step
    raise_failure()
    return values
