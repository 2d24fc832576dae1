"""Measures the peak memory of MindSpore's GPU plugin, over a driver that does nothing. Run by test_cards.py.

Each argument is a JSON object of a graph's sizes and of settings. Each prints a line of estimates and peaks, in bytes.
"""

import gc
import json
import sys

import numpy as np
from scipy import sparse

from src.config import ConfigGCN
from src.dataset import Dataset
from src.framework import ms
from src.graph import Graph, Split
from src.runtime import memory
from src.runtime.device import on_device
from src.runtime.inference import CHUNK_BYTES, Predictor, bytes_to_predict_whole
from src.training.trainer import Trainer

CLASSES = 8


def random_dataset(nodes, degree, features, density=1.0, **settings):
    random = np.random.default_rng(0)
    ends = random.integers(nodes, size=(2, nodes * degree // 2))
    adjacency = sparse.csr_array((np.ones(ends.shape[1], np.float32), tuple(ends)), (nodes, nodes))
    values = random.random((nodes, features), np.float32)
    graph = Graph(
        adjacency,
        np.arange(nodes).astype(str).astype(object),
        values if density == 1 else sparse.csr_array(values < density, dtype=np.float32),
        labels=random.integers(CLASSES, size=nodes),
        class_names=tuple("abcdefgh"),
    )
    split = Split(*np.split(np.arange(nodes), [nodes // 2, nodes * 3 // 4]))
    return Dataset.of(graph, split, on_device(ConfigGCN(**settings), nodes))


def peak_of(work):
    gc.collect()
    held = ms.runtime.memory_allocated()
    ms.runtime.reset_peak_memory_stats()
    result = work()
    return ms.runtime.max_memory_allocated() - held, result


def train(dataset):
    trainer = Trainer(dataset)
    trainer.start(0)
    trainer.epoch(0, 1)
    weights = trainer.weights()
    trainer.close()
    return weights


def measure(case):
    dataset = random_dataset(**json.loads(case))
    training, weights = peak_of(lambda: train(dataset))
    prediction, _ = peak_of(lambda: Predictor(dataset.prepared, CLASSES)(weights))
    return {
        "training": (memory.step_bytes(dataset, dataset.config), training),
        "prediction": (bytes_to_predict_whole(dataset.prepared, CLASSES) or CHUNK_BYTES, prediction),
    }


if __name__ == "__main__":
    for case in sys.argv[1:]:
        print(json.dumps(measure(case)), flush=True)
