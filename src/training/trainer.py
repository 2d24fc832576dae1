"""A network with its compiled steps and its batches. One trainer serves any number of seeds."""

import hashlib

import numpy as np

from ..dataset import Dataset
from ..framework import Tensor, ms, ops
from ..gcn import GCN, Weights, glorot
from ..metrics import LossAccuracyWrapper, TrainNetWrapper
from ..ops.pool import leave_gap
from ..runtime.workers import Team
from .epochs import MiniBatchEpochs, WholeGraphEpochs


class Trainer:
    def __init__(self, dataset: Dataset, team: Team | None = None) -> None:
        self.config, team, graph = dataset.prepared.config, team or Team(), dataset.graph
        self.network = GCN(self.config, dataset.prepared.features.shape[1], graph.num_classes)
        learner = TrainNetWrapper(self.network, self.config, graph.multi_label, team.gradient_sum())
        parts = dataset, learner, LossAccuracyWrapper(self.network, graph.multi_label)
        self._epochs = MiniBatchEpochs(*parts, team) if self.config.batch_size else WholeGraphEpochs(*parts)
        self.steps_per_epoch = self._epochs.steps
        self._weights = list(self.network.get_parameters())
        self._state = learner.state()
        self._untrained = self.state()

    def start(self, seed: int) -> None:
        """Forget all training, and draw new weights."""
        random = np.random.default_rng(seed)
        drawn = {weight.name: glorot(weight.shape, random) for weight in self._weights if weight.ndim == 2}
        self.restore(self._untrained | drawn)
        leave_gap()

    def epoch(self, seed: int, number: int) -> list[float]:
        """Train for one epoch. Returns the loss and accuracy of training, then of validation."""
        return self._epochs(int.from_bytes(hashlib.blake2s(b"%d %d" % (seed, number)).digest()[:4], "little"))

    def weights(self) -> Weights:
        return _copies(self._weights)

    def state(self) -> Weights:
        """The weights, and all that the optimiser remembers."""
        return _copies(self._state)

    def restore(self, state: Weights) -> None:
        for parameter in self._state:
            # Never set_data or load_param_into_net: a compiled step would carry on with the old values.
            ops.assign(parameter, Tensor(state[parameter.name].reshape(parameter.shape), parameter.dtype)).asnumpy()

    def close(self) -> None:
        """Give back what MindSpore would keep for good. Any other compiled step compiles again on its next call."""
        ms.ms_memory_recycle()
        for parameter in self._state:  # it never lets go of a Cell that it has compiled
            parameter.assign_value(Tensor(np.zeros(0), parameter.dtype))


def _copies(parameters: list[ms.Parameter]) -> Weights:
    return {parameter.name: parameter.asnumpy().copy() for parameter in parameters}  # asnumpy alone is a live view
