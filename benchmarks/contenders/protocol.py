"""What every contender's process does with its model: read a case, then answer the referee one line at a time.

Only NumPy and SciPy are imported here, since each peer runs in an environment of its own.
"""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy import sparse


def read_case(folder):
    """The settings, the symmetric adjacency, the features as every contender gets them, labels and split."""
    folder = Path(folder)
    is_sparse = (folder / "features.npz").exists()
    return SimpleNamespace(
        **json.loads((folder / "settings.json").read_text()),
        **np.load(folder / "nodes.npz"),
        adjacency=sparse.csr_array(sparse.load_npz(folder / "adjacency.npz")),
        features=sparse.csr_array(sparse.load_npz(folder / "features.npz"))
        if is_sparse
        else np.load(folder / "features.npy"),
    )


def serve(contender_type):
    """A contender has `start(seed)`, `epoch()`, which returns the validation loss, and `predict()`."""
    case = read_case(sys.argv[1])
    contender = contender_type(case, *sys.argv[2:])
    contender.start(0)

    def timed(action):
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    def train(runs):
        """Whole runs, as a user's script would do them."""
        accuracies = []
        for seed in range(runs):
            contender.start(seed)
            for _ in range(case.epochs):
                contender.epoch()
            accuracies.append(accuracy())
        return sum(accuracies) / runs

    def accuracy(_=None):
        return float((contender.predict()[case.test] == case.labels[case.test]).mean())

    answers = {
        "epochs": lambda count: [timed(contender.epoch) for _ in range(count)],
        "predictions": lambda count: [timed(contender.predict) for _ in range(count)],
        "train": train,
        "accuracy": accuracy,
        "megabytes": lambda _: int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024,
    }
    for line in sys.stdin:
        question, count = line.split()
        print("answer", json.dumps(answers[question](int(count))), flush=True)
