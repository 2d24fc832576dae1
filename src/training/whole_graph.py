"""Epochs on the whole graph. A call costs as much as a small graph's epoch, so a long run gets several in each."""

import math
from typing import NamedTuple

import numpy as np

from ..dataset import Dataset
from ..framework import Tensor, ms, nn, ops
from ..metrics import LossAccuracyWrapper, TrainNetWrapper
from ..ops.rows import FirstRows
from ..ops.step import CompiledStep
from ..ops.weights import Weights
from ..tasks.targets.objectives import statistics_size

MOST_EPOCHS, LEAST_EPOCHS = 50, 4  # in one call
LONG_RUN = 1000  # epochs over all seeds; fewer do not repay the longer compile
RECORD_VALUES = 1 << 21  # room for the weights of all the epochs of a call
SMALL = 1 << 21  # hidden values; above this, a call costs nothing beside the epoch


class Finished(NamedTuple):
    """An epoch that has been computed."""

    sums: list[np.ndarray]  # the loss and the target's statistics, for training and for any validation
    weights: Weights | None = None  # views, until the next call; None if the network still holds these weights


class WholeGraph:
    """Runs up to `most` epochs in a call, with the same results as one by one."""

    def __init__(
        self,
        periods: dict[str, Dataset],
        learner: TrainNetWrapper,
        scorer: LossAccuracyWrapper,
        weights: list[ms.Parameter],
    ) -> None:
        """`periods` has the data set as training, and any validation, may see it."""
        batches = [period.whole_batch(period.split.parts()[part], part == "train") for part, period in periods.items()]
        dataset = periods["train"]
        config, step = dataset.config, _LearnThenScore(learner, scorer) if len(batches) > 1 else learner
        self._parts, self._shapes = len(batches), {weight.name: weight.shape for weight in weights}
        self._ends = np.cumsum([weight.size for weight in weights]).tolist()
        self.most, self.record = min(MOST_EPOCHS, RECORD_VALUES // self._ends[-1], config.epochs), None
        is_small = dataset.graph.num_nodes * config.hidden1 * config.layers <= SMALL
        pays = is_small and self.most >= LEAST_EPOCHS and config.epochs * config.runs >= LONG_RUN
        # A card would hand the loop's condition back to the host after every epoch, and so gain little.
        if not pays or config.device_target != "CPU":
            self.most = 1
        else:
            sums = self._parts * (
                1 + statistics_size(scorer.accuracy, dataset.task.output_dim, batches[0].targets.shape[1])
            )
            self.record = ms.Parameter(np.zeros((self.most, self._ends[-1] + sums), np.float32), "record", False)
            step = _Repeated(step, weights, self.record)
        self._call = CompiledStep(step).bind(*(part for batch in batches for part in batch))

    def run(self, seeds: list[int]) -> list[Finished]:
        """An epoch for each seed."""
        padded = Tensor.from_numpy(np.resize(np.array(seeds, np.int32), self.most))
        if self.record is None:
            return [Finished(self._sums(self._call(padded).asnumpy()))]
        self._call(padded, Tensor.from_numpy(np.array([len(seeds)], np.int32)))
        return [
            Finished(self._sums(row[self._ends[-1] :]), self._weights(row))
            for row in self.record.asnumpy()[: len(seeds)]
        ]

    def _sums(self, values: np.ndarray) -> list[np.ndarray]:
        return list(values.astype(np.float64).reshape(self._parts, -1))

    def _weights(self, row: np.ndarray) -> Weights:
        places = zip(self._shapes.items(), self._ends, strict=True)
        return {name: row[end - math.prod(shape) : end].reshape(shape) for (name, shape), end in places}


class OnLabelledRows(nn.Cell):
    """A target's loss or statistics, for a network that returns all nodes. Those with targets come first."""

    def __init__(self, measure: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.measure, self.first_rows = measure, FirstRows()

    def construct(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return self.measure(self.first_rows(outputs, targets), targets)

    def disagreement(self, samples: Tensor, temperature: float, squared: bool) -> Tensor:
        return self.measure.disagreement(samples, temperature, squared)


class _LearnThenScore(nn.Cell):
    def __init__(self, learner: TrainNetWrapper, scorer: LossAccuracyWrapper) -> None:
        super().__init__(auto_prefix=False)
        self.learner, self.scorer = learner, scorer

    def construct(self, inputs: tuple, targets: Tensor, val_inputs: tuple, val_targets: Tensor, seed: Tensor) -> Tensor:
        return ops.concat([self.learner(inputs, targets, seed), self.scorer(val_inputs, val_targets)])


class _Repeated(nn.Cell):
    """Takes the step's batches, seeds and a count. Each row of `record` gets the weights and sums after one step."""

    def __init__(self, step: nn.Cell, weights: list[ms.Parameter], record: ms.Parameter) -> None:
        super().__init__(auto_prefix=False)
        self.step, self.weights, self.record = step, ms.ParameterTuple(weights), record
        self.zero, self.one = Tensor([0], ms.int32), Tensor([1], ms.int32)
        self.reshape, self.join, self.pick, self.write = ops.Reshape(), ops.Concat(1), ops.Gather(), ops.ScatterUpdate()

    def construct(self, *arguments: Tensor) -> Tensor:
        done = self.zero
        while done < arguments[-1]:
            sums = self.step(*arguments[:-2], self.pick(arguments[-2], done, 0))
            self.write(self.record, done, self.join([self.reshape(part, (1, -1)) for part in (*self.weights, sums)]))
            done = done + self.one
        return done
