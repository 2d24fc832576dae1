"""mindgcn, through the loop that `mindgcn train` uses. Argument: the case's folder."""

import pickle
import sys
from copy import copy
from dataclasses import replace
from pathlib import Path

from protocol import serve

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from src.dataset import Dataset
from src.model.model import Model
from src.runtime.device import on_device
from src.training.loop import Progress, train
from src.training.trainer import Trainer


class MindGCN:
    def __init__(self, case):
        graph, split, config = pickle.loads((case.folder / "source.pickle").read_bytes())
        self.case, self.as_loaded, self.config = case, copy(graph), on_device(config, graph.num_nodes)
        self.dataset = Dataset.of(graph, split, self.config)
        self.trainer, self.untrained = Trainer(self.dataset), Model.untrained(self.dataset)
        self.trainer.config = replace(self.config, epochs=10**6, early_stopping=0)  # the referee says when to stop

    def start(self, seed):
        self.progress = Progress(seed)
        self.trainer.start(seed)

    def epochs(self, count):
        train(self.trainer, self.progress, until=len(self.progress.history) + count)

    def predict(self):
        model = replace(self.untrained, weights=self.trainer.weights())
        encoded = model.applied_to(copy(self.as_loaded)).encoded()  # a copy has nothing cached
        if self.case.task != "links":
            return encoded.outputs
        return model.task.examples.held_out(model.task.target, encoded, self.dataset.split, "test")[0][:, 0]


serve(MindGCN)
