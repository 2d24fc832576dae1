"""mindgcn, through the trainer that `mindgcn train` uses. Argument: the case's folder."""

import sys
from copy import copy
from pathlib import Path

from protocol import serve

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from src.config import FIELDS, ConfigGCN
from src.dataset import Dataset
from src.graph import Graph, Split, numbered
from src.model.model import Model
from src.runtime.device import on_device
from src.training.trainer import Trainer


class MindGCN:
    def __init__(self, case):
        ids, names = numbered(len(case.labels)), tuple(numbered(case.labels.max() + 1))
        graph = Graph(case.adjacency, ids, case.features, labels=case.labels, class_names=names)
        self.as_loaded = copy(graph)
        settings = {name: value for name, value in vars(case).items() if name in FIELDS}
        self.config = on_device(ConfigGCN(**settings | {"device_target": "CPU"}), graph.num_nodes)
        self.dataset = Dataset.of(graph, Split(case.train, case.val, case.test), self.config)
        self.trainer = Trainer(self.dataset)

    def start(self, seed):
        self.seed, self.epochs = seed, 0
        self.trainer.start(seed)

    def epoch(self):
        self.epochs += 1
        return self.trainer.epoch(self.seed, self.epochs)["val_loss"]

    def predict(self):
        model = Model(self.config, self.dataset.task, self.dataset.preparation, self.trainer.weights(), {})
        return model.applied_to(copy(self.as_loaded)).encoded().outputs.argmax(1)  # a copy has nothing cached


serve(MindGCN)
