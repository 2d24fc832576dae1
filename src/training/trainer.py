"""A network with its compiled steps and its batches. One trainer serves any number of seeds."""

from collections.abc import Callable

import numpy as np

from .. import interrupts
from ..dataset import Batch, Dataset
from ..framework import Tensor, ms, ops
from ..gcn import GCN, Weights, glorot
from ..metrics import LossAccuracyWrapper, TrainNetWrapper
from ..sparse.callback import raise_failure
from .batches import Batches, MiniBatches, WholeGraph
from .step import CompiledStep
from .workers import Team


class Trainer:
    def __init__(self, dataset: Dataset, team: Team | None = None) -> None:
        self.config, self.team = dataset.prepared.config, team or Team()
        self.network = GCN(self.config, dataset.prepared.features.shape[1], dataset.graph.num_classes)
        self.train_batches = self._batches(dataset, dataset.split.train, dataset.training_weights(), training=True)
        self.val_batches = self._batches(dataset, dataset.split.val, np.ones(dataset.graph.num_nodes), training=False)

        learner = TrainNetWrapper(self.network, self.config, self.team.gradient_sum())
        self._learn, self._score = CompiledStep(learner), CompiledStep(LossAccuracyWrapper(self.network))
        self._weights = list(self.network.get_parameters())
        self._state = learner.state()
        self._untrained = self.state()

    def start(self, seed: int) -> None:
        """Forget all training, and draw new weights."""
        random = np.random.default_rng(seed)
        drawn = {weight.name: glorot(weight.shape, random) for weight in self._weights if weight.ndim == 2}
        self.restore(self._untrained | drawn)

    def train(self, seed: int, epoch: int) -> tuple[float, float]:
        """One pass over the training nodes. Returns their loss and accuracy."""
        order, dropout = np.random.SeedSequence([seed, epoch]).generate_state(2).tolist()
        step_seeds = ((dropout + step * 0x9E3779B1 + self.team.rank * 0x7FEB352D) % 2**30 for step in range(2**31))
        return self._mean(
            self.train_batches,
            order,
            lambda batch: self._learn(*batch, Tensor.from_numpy(np.array([next(step_seeds)], np.int32))),
        )

    def validate(self) -> tuple[float, float]:
        return self._mean(self.val_batches, 0, lambda batch: self._score(*batch))

    def weights(self) -> Weights:
        return _copies(self._weights)

    def state(self) -> Weights:
        """The weights, and all that the optimiser remembers."""
        return _copies(self._state)

    def restore(self, state: Weights) -> None:
        for parameter in self._state:
            # Never set_data or load_param_into_net: a compiled step would carry on with the old values.
            ops.assign(parameter, Tensor(state[parameter.name].reshape(parameter.shape), parameter.dtype)).asnumpy()

    def _batches(self, dataset: Dataset, nodes: np.ndarray, weights: np.ndarray, training: bool) -> Batches:
        if self.config.batch_size:
            return MiniBatches(dataset, nodes, weights, training, self.team)
        return WholeGraph(dataset, nodes, weights, training)

    def _mean(self, batches: Batches, seed: int, step: Callable[[Batch], Tensor]) -> tuple[float, float]:
        totals = np.zeros(3)
        for number, (batch, nodes) in enumerate(batches.epoch(seed)):
            if number:
                interrupts.check()
            loss, accuracy = step(batch).asnumpy().tolist()
            raise_failure()
            totals += loss * nodes * self.team.size, accuracy * nodes, nodes
        loss, right, count = self.team.total(totals).tolist()
        return loss / count, right / count


def _copies(parameters: list[ms.Parameter]) -> Weights:
    return {parameter.name: parameter.asnumpy().copy() for parameter in parameters}  # asnumpy alone is a live view
