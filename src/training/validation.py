"""Exact results on the validation part. In mini-batches, an epoch's own come from sampled neighbours."""

from dataclasses import replace

from ..dataset import Dataset
from ..ops.weights import Weights
from ..runtime.device import on_device
from ..runtime.inference import Predictor
from ..tasks import Task
from ..tasks.examples.results import Encoded


class Encoder:
    """Runs the same code as `predict`, so that a fresh process repeats its results."""

    def __init__(self, dataset: Dataset) -> None:
        config = dataset.config
        if config.aggregation == "dense":  # a batch may fit as a dense matrix where the whole graph does not
            config = on_device(replace(config, aggregation="auto"), dataset.graph.num_nodes)
        self.dataset = dataset
        self.predictor = Predictor(replace(dataset.prepared, config=config), dataset.task.output_dim)

    def __call__(self, weights: Weights) -> Encoded:
        (outputs, hidden), dataset = self.predictor(weights), self.dataset
        return Encoded(dataset.graph, dataset.preparation, dataset.prepared.features, hidden, outputs, weights)


class Validation:
    def __init__(self, dataset: Dataset) -> None:
        self.task, self.split, self.encode = dataset.task, dataset.split, Encoder(dataset.during("val"))

    def calibrate(self, encoded: Encoded) -> tuple[Task, dict[str, float]]:
        """The task calibrated on the validation part, and its scores there. `encoded` comes from `encode`."""
        if not len(self.split.val):
            return self.task, {}
        outputs, labels = self.task.examples.held_out(self.task.target, encoded, self.split, "val")
        target = self.task.target.calibrated(outputs, labels)
        return self.task.with_target(target), target.scores(target.estimates(outputs), labels)

    def score(self, weights: Weights, metric: str) -> float:
        return self.calibrate(self.encode(weights))[1].get(metric, 0.0)
