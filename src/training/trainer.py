"""A network with its compiled steps and its batches. One trainer serves any number of seeds."""

import hashlib
import time
from collections import deque
from collections.abc import Callable
from itertools import count

import numpy as np

from ..dataset import Batch, Dataset
from ..errors import MindGCNError
from ..framework import Tensor, ms
from ..metrics import LossAccuracyWrapper, TrainNetWrapper, with_kernels
from ..ops.cpu.callback import uses_kernels
from ..ops.layer_faults import failures_of
from ..ops.own_layer import OwnConvolution
from ..ops.step import CompiledStep
from ..ops.weights import Weights, copy_weights, glorot, load_weights
from ..runtime.workers import Team
from ..system import interrupts
from ..tasks.readout import AfterReadout, WithReadout
from .batches import MiniBatches
from .propagated import PropagatedBatches
from .samplers import ShuffledNodes
from .whole_graph import Finished, OnLabelledRows, WholeGraph

SEEDS = 2**30  # a step adds small numbers to its seed, in int32
CALL_SECONDS = 0.1  # the log and Ctrl-C wait about this long for epochs that share a call


class Trainer:
    """It hands out one epoch at a time, though in a long run on a small graph it computes several ahead."""

    def __init__(self, dataset: Dataset, team: Team | None = None) -> None:
        self.config, self.target, self.team = dataset.config, dataset.task.target, team or Team()
        self._parts = ["train", "val"] if len(dataset.split.val) else ["train"]
        periods = {part: dataset.during(part) for part in self._parts}
        self._batches = [batches for part in periods if (batches := _mini_batches(periods[part], part, self.team))]
        self.steps_per_epoch = len(self._batches[0]) if self._batches else 1

        self.network = dataset.task.network(self.config, dataset.prepared.features.shape[1])
        loss, statistics = self.target.objective()
        if uses_kernels(self.config):
            loss, statistics = with_kernels(loss), with_kernels(statistics)
        if isinstance(self.network, WithReadout):
            loss, statistics = AfterReadout(loss, is_loss=True), AfterReadout(statistics, is_loss=False)
        elif not self._batches:
            loss, statistics = OnLabelledRows(loss), OnLabelledRows(statistics)
        learner = TrainNetWrapper(self.network, self.config, loss, statistics, self.team.gradient_sum())
        scorer = LossAccuracyWrapper(self.network, loss, statistics)
        self._weights, self._state = list(self.network.get_parameters()), learner.state()
        self._untrained = self.state()

        self._steps = [CompiledStep(step) for step, _ in zip((learner, scorer), self._batches, strict=False)]
        self._whole = None if self._batches else WholeGraph(periods, learner, scorer, self._weights)
        self._ahead: deque[Finished] = deque()
        self._last, self._seconds = Finished([]), CALL_SECONDS

    @property
    def is_ahead(self) -> bool:
        """Whether it has computed epochs that `epoch` has yet to return. `state` is then too new to resume from."""
        return bool(self._ahead)

    def start(self, seed: int) -> None:
        """Forget all training, and draw new weights."""
        random = np.random.default_rng(seed)
        drawn = {weight.name: glorot(weight.shape, random) for weight in self._weights if weight.ndim == 2}
        if self.target.starts_at_zero and not isinstance(self.network, WithReadout):
            last = self.network.layers[-1].get_parameters()
            drawn |= {weight.name: np.zeros(weight.shape, np.float32) for weight in last if weight.ndim == 2}
        for layer in self.network.layers:
            if isinstance(layer, OwnConvolution):
                drawn |= layer.drawn(int(random.integers(SEEDS)))
        self.restore(self._untrained | drawn)

    def epoch(self, seed: int, number: int, certain: int = 1) -> dict[str, float]:
        """Train for one epoch. Returns `time`, the loss and the target's metrics, as `train_loss`, `val_acc` and so on.

        `certain` is how many epochs, with this one, the caller is sure to ask for.
        """
        if not self._ahead:
            with failures_of(self.config.layer):
                self._compute(seed, number, certain)
        started, self._last = time.perf_counter(), self._ahead.popleft()
        metrics = {}
        for part, values in zip(self._parts, self._last.sums, strict=True):
            metrics[f"{part}_loss"] = float(values[0])
            for name, value in self.target.epoch_metrics(values[1:]).items():
                metrics[f"{part}_{self.target.describe(name).short}"] = value
        return metrics | {"time": self._seconds + time.perf_counter() - started}

    def weights(self) -> Weights:
        """After the last epoch that was returned."""
        if self._last.weights:
            return {name: values.copy() for name, values in self._last.weights.items()}
        return copy_weights(self._weights)

    def state(self) -> Weights:
        """The weights, and all that the optimiser remembers."""
        return copy_weights(self._state)

    def restore(self, state: Weights) -> None:
        load_weights(self._state, state)
        self._ahead, self._last = deque(), Finished([])

    def close(self) -> None:
        """Give back what MindSpore would keep for good. Any other compiled step compiles again on its next call."""
        ms.ms_memory_recycle()
        record = [] if self._whole is None or self._whole.record is None else [self._whole.record]
        for parameter in self._state + record:  # it never lets go of a Cell that it has compiled
            parameter.assign_value(Tensor(np.zeros(0), parameter.dtype))

    def _compute(self, seed: int, first: int, certain: int) -> None:
        started = time.perf_counter()
        if self._whole is None:
            self._ahead.append(Finished(self._in_mini_batches(_epoch_seed(seed, first))))
        else:
            numbers = range(first, first + min(certain, self._whole.most, max(int(CALL_SECONDS / self._seconds), 1)))
            self._ahead.extend(self._whole.run([_epoch_seed(seed, number) % SEEDS for number in numbers]))
        self._seconds = (time.perf_counter() - started) / len(self._ahead)

    def _in_mini_batches(self, seed: int) -> list[np.ndarray]:
        training, *validation = self._batches
        seeds = count(seed + self.team.rank * 0x7FEB352D, 0x9E3779B1)
        learned = self._mean(training, seed, lambda batch: self._steps[0].bind(*batch)(_seed_tensor(next(seeds))))
        # Validation draws the same batches every time, so that its metrics move only with the weights.
        return [
            learned,
            *(self._mean(batches, 0, lambda batch: self._steps[1].bind(*batch)()) for batches in validation),
        ]

    def _mean(self, batches: MiniBatches | PropagatedBatches, seed: int, step: Callable[[Batch], Tensor]) -> np.ndarray:
        total = np.zeros(1)
        for batch, share in batches.epoch(seed):
            interrupts.check()
            total = total + share * step(batch).asnumpy().astype(np.float64)
        return self.team.total(total)


def _mini_batches(dataset: Dataset, part: str, team: Team) -> MiniBatches | PropagatedBatches | None:
    """None if every epoch is the same single step on the whole graph."""
    task, split, config = dataset.task, dataset.split, dataset.config
    sampler = task.examples.sampler(dataset, task.target, part, team.rank, team.size)
    if config.input_norm and (sampler or not config.propagates_first):
        raise MindGCNError("--input_norm needs labelled nodes, --layers 1, --hops above 1, --batch_size and no --skip.")
    if sampler is None and config.propagates_first:
        return PropagatedBatches(dataset, part, team)
    if sampler is None and config.batch_size:
        sampler = ShuffledNodes(dataset, split.parts()[part], team)
    return None if sampler is None else MiniBatches(sampler, part == "train")


def _epoch_seed(seed: int, number: int) -> int:
    return int.from_bytes(hashlib.blake2s(b"%d %d" % (seed, number)).digest()[:4], "little")


def _seed_tensor(seed: int) -> Tensor:
    return Tensor.from_numpy(np.array([seed % SEEDS], np.int32))
