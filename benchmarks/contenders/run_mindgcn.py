"""mindgcn, through the trainer that `mindgcn train` uses. Argument: the case's folder."""

import pickle
import sys
from copy import copy
from pathlib import Path

from protocol import serve

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from src.dataset import Dataset
from src.model.model import Model
from src.runtime.device import on_device
from src.training.trainer import Trainer


class MindGCN:
    def __init__(self, case):
        graph, split, config = pickle.loads((case.folder / "source.pickle").read_bytes())
        self.case, self.as_loaded, self.config = case, copy(graph), on_device(config, graph.num_nodes)
        self.dataset = Dataset.of(graph, split, self.config)
        self.trainer = Trainer(self.dataset)

    def start(self, seed):
        self.seed, self.epochs = seed, 0
        self.trainer.start(seed)

    def epoch(self):
        self.epochs += 1
        return self.trainer.epoch(self.seed, self.epochs)["val_loss"]

    def predict(self):
        model = Model(self.config, self.dataset.task, self.dataset.preparation, self.trainer.weights(), {})
        encoded = model.applied_to(copy(self.as_loaded)).encoded()  # a copy has nothing cached
        return (
            model.task.judged(encoded, self.dataset.split, "test")[0] if self.case.task == "links" else encoded.outputs
        )


serve(MindGCN)
