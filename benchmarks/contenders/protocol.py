"""What every contender's process does with its model: read a case, then answer the referee one line at a time.

Only NumPy and SciPy are imported here, since each peer runs in an environment of its own.
"""

import json
import sys
import time
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse


class WrittenCase:
    """The settings, `task`, `outputs`, labels and split. The peers also read the adjacency and the prepared features.

    In a case of links, the labels say which of the test pairs are edges.
    """

    def __init__(self, folder):
        self.folder = Path(folder)
        vars(self).update(json.loads((self.folder / "settings.json").read_text()), **np.load(self.folder / "nodes.npz"))

    @cached_property
    def adjacency(self):
        return sparse.csr_array(sparse.load_npz(self.folder / "adjacency.npz"))

    @cached_property
    def features(self):
        if (self.folder / "features.npz").exists():
            return sparse.csr_array(sparse.load_npz(self.folder / "features.npz"))
        return np.load(self.folder / "features.npy")

    def score(self, outputs):
        """Accuracy, R² or AUC on the test part."""
        if self.task == "links":
            return (outputs[self.labels, None] > outputs[~self.labels]).mean()
        outputs, labels = outputs[self.test], self.labels[self.test]
        if self.task == "numbers":
            return 1 - np.mean((outputs[:, 0] - labels) ** 2) / labels.var()
        return (outputs.argmax(1) == labels).mean()


def serve(contender_type):
    """A contender has `start(seed)`, `epochs(count)`, each with its validation, and `predict()`.

    That returns the network's outputs for all nodes or, in a case of links, the scores of the test pairs.
    """
    case = WrittenCase(sys.argv[1])
    contender = contender_type(case, *sys.argv[2:])
    contender.start(0)

    def timed(action, *arguments):
        started = time.perf_counter()
        action(*arguments)
        return time.perf_counter() - started

    def train(runs):
        """Whole runs, as a user's script would do them."""
        accuracies = []
        for seed in range(runs):
            contender.start(seed)
            contender.epochs(case.epochs)
            accuracies.append(accuracy())
        return sum(accuracies) / runs

    def accuracy(_=None):
        return float(case.score(contender.predict()))

    answers = {
        "epochs": lambda count: timed(contender.epochs, count),
        "predictions": lambda count: sum(timed(contender.predict) for _ in range(count)),
        "train": train,
        "accuracy": accuracy,
        "megabytes": lambda _: int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024,
    }
    for line in sys.stdin:
        question, count = line.split()
        print("answer", json.dumps(answers[question](int(count))), flush=True)
