"""Exact results on the validation nodes. In mini-batches, an epoch's own come from sampled neighbours."""

from dataclasses import replace

from ..dataset import Dataset
from ..ops.weights import Weights
from ..runtime.device import on_device
from ..runtime.inference import Outputs, Predictor
from ..tasks import Task


class Validation:
    """It runs the same code as `predict`, so that a fresh process repeats its scores."""

    def __init__(self, dataset: Dataset) -> None:
        config = dataset.config
        if config.aggregation == "dense":  # a batch may fit as a dense matrix where the whole graph does not
            config = on_device(replace(config, aggregation="auto"), dataset.graph.num_nodes)
        self.predictor = Predictor(replace(dataset.prepared, config=config), dataset.task.output_dim)
        self.task, self.nodes, self.labels = dataset.task, dataset.split.val, dataset.labels[dataset.split.val]

    def calibrate(self, weights: Weights) -> tuple[Outputs, Task]:
        """The outputs for all nodes, and the task calibrated on those for the validation nodes, if there are any."""
        outputs = self.predictor(weights)
        return outputs, self.task.calibrated(outputs.logits[self.nodes], self.labels) if len(self.nodes) else self.task

    def score(self, weights: Weights, metric: str) -> float:
        (logits, _), task = self.calibrate(weights)
        return task.scores(task.estimates(logits[self.nodes]), self.labels).get(metric, 0.0)
