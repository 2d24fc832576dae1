"""A network with its compiled steps and its batches. One trainer serves any number of seeds."""

import hashlib
from collections.abc import Callable
from itertools import count

import numpy as np

from ..dataset import Batch, Dataset
from ..errors import MindGCNError
from ..framework import Tensor, ms, nn, ops
from ..gcn import GCN, glorot
from ..metrics import LossAccuracyWrapper, TrainNetWrapper
from ..ops.step import CompiledStep
from ..ops.weights import Weights, copy_weights, load_weights
from ..runtime.workers import Team
from ..system import interrupts
from .batches import MiniBatches
from .propagated import PropagatedBatches
from .samplers import ShuffledNodes


class Trainer:
    """On the whole graph, an epoch with its validation is one compiled call. In mini-batches it is one per batch."""

    def __init__(self, dataset: Dataset, team: Team | None = None) -> None:
        self.config, self.task, self.team = dataset.config, dataset.task, team or Team()
        self.network = GCN(self.config, dataset.prepared.features.shape[1], self.task.output_dim)
        loss, statistics = self.task.objective()
        learner = TrainNetWrapper(self.network, self.config, loss, statistics, self.team.gradient_sum())
        scorer = LossAccuracyWrapper(self.network, loss, statistics)
        self._weights, self._state = [*self.network.get_parameters(), *loss.get_parameters()], learner.state()
        self._untrained = self.state()

        self._parts = ["train", "val"] if len(dataset.split.val) else ["train"]
        periods = {part: dataset.during(part) for part in self._parts}
        self._batches = [batches for part in periods if (batches := _mini_batches(periods[part], part, self.team))]
        self.steps_per_epoch = len(self._batches[0]) if self._batches else 1
        if self._batches:
            self._learn, self._score = CompiledStep(learner), CompiledStep(scorer)
        else:
            nodes = dataset.split.parts()
            whole = [period.whole_batch(nodes[part], part == "train") for part, period in periods.items()]
            step = CompiledStep(_LearnThenScore(learner, scorer) if "val" in periods else learner)
            self._learn_and_score = step.bind(*(part for batch in whole for part in batch))

    def start(self, seed: int) -> None:
        """Forget all training, and draw new weights."""
        random = np.random.default_rng(seed)
        drawn = {weight.name: glorot(weight.shape, random) for weight in self._weights if weight.ndim == 2}
        self.restore(self._untrained | drawn)

    def epoch(self, seed: int, number: int) -> dict[str, float]:
        """Train for one epoch. Returns the loss and the task's metrics, as `train_loss`, `val_acc` and so on."""
        seed = int.from_bytes(hashlib.blake2s(b"%d %d" % (seed, number)).digest()[:4], "little")
        if self._batches:
            sums = self._in_mini_batches(seed)
        else:
            sums = list(_finished(self._learn_and_score(_seed_tensor(seed))).reshape(len(self._parts), -1))
        metrics = {}
        for part, values in zip(self._parts, sums, strict=True):
            metrics[f"{part}_loss"] = float(values[0])
            for name, value in self.task.epoch_metrics(values[1:]).items():
                metrics[f"{part}_{self.task.describe(name).short}"] = value
        return metrics

    def weights(self) -> Weights:
        return copy_weights(self._weights)

    def state(self) -> Weights:
        """The weights, and all that the optimiser remembers."""
        return copy_weights(self._state)

    def restore(self, state: Weights) -> None:
        load_weights(self._state, state)

    def close(self) -> None:
        """Give back what MindSpore would keep for good. Any other compiled step compiles again on its next call."""
        ms.ms_memory_recycle()
        for parameter in self._state:  # it never lets go of a Cell that it has compiled
            parameter.assign_value(Tensor(np.zeros(0), parameter.dtype))

    def _in_mini_batches(self, seed: int) -> list[np.ndarray]:
        training, *validation = self._batches
        seeds = count(seed + self.team.rank * 0x7FEB352D, 0x9E3779B1)
        learned = self._mean(training, seed, lambda batch: self._learn.bind(*batch)(_seed_tensor(next(seeds))))
        # Validation draws the same batches every time, so that its metrics move only with the weights.
        return [learned, *(self._mean(batches, 0, lambda batch: self._score.bind(*batch)()) for batches in validation)]

    def _mean(self, batches: MiniBatches | PropagatedBatches, seed: int, step: Callable[[Batch], Tensor]) -> np.ndarray:
        total = np.zeros(1)
        for batch, share in batches.epoch(seed):
            interrupts.check()
            total = total + share * _finished(step(batch))
        return self.team.total(total)


class _LearnThenScore(nn.Cell):
    def __init__(self, learner: TrainNetWrapper, scorer: LossAccuracyWrapper) -> None:
        super().__init__(auto_prefix=False)
        self.learner, self.scorer = learner, scorer

    def construct(self, inputs: tuple, targets: Tensor, val_inputs: tuple, val_targets: Tensor, seed: Tensor) -> Tensor:
        return ops.concat([self.learner(inputs, targets, seed), self.scorer(val_inputs, val_targets)])


def _mini_batches(dataset: Dataset, part: str, team: Team) -> MiniBatches | PropagatedBatches | None:
    """None if every epoch is the same single step on the whole graph."""
    graph, split, config = dataset.graph, dataset.split, dataset.config
    sampler = dataset.task.sampler(dataset.prepared, dataset.preparation, graph, split, part, team.rank, team.size)
    if config.input_norm and (sampler or not config.propagates_first):
        raise MindGCNError("--input_norm needs labelled nodes, --layers 1, --hops above 1, --batch_size and no --skip.")
    if sampler is None and config.propagates_first:
        return PropagatedBatches(dataset, part, team)
    if sampler is None and config.batch_size:
        sampler = ShuffledNodes(dataset, split.parts()[part], team)
    return None if sampler is None else MiniBatches(sampler, part == "train")


def _seed_tensor(seed: int) -> Tensor:
    return Tensor.from_numpy(np.array([seed % 2**30], np.int32))


def _finished(metrics: Tensor) -> np.ndarray:
    return metrics.asnumpy().astype(np.float64)
