"""A run whose classes drift apart, made without training."""

import numpy as np
from scipy import sparse

from src.graph import UNLABELLED, Graph, Split
from src.runs.findings import Findings, Snapshot, sample_nodes
from src.tasks import task_of

AWKWARD = ("<script>alert(1)</script>", "$a_{b$", "_hidden", "神经网络", "a & \"b\" 'c'")


def made_up_run(nodes=300, names=AWKWARD, snapshots=12, multi_label=False, name="Toy", unlabelled=0):
    random, count = np.random.default_rng(0), len(names)
    classes = np.arange(nodes) % count
    ones = np.eye(count, dtype=np.int8)[classes]
    if multi_label:
        ones |= random.random(ones.shape) < 0.1
    labels = ones.copy() if multi_label else classes.copy()
    labels[nodes - unlabelled :] = UNLABELLED
    edges = random.integers(nodes, size=(2, 3 * nodes))
    adjacency = sparse.csr_array((np.ones(3 * nodes, np.float32), tuple(edges)), shape=(nodes, nodes))
    ids = np.array([f"</script><b>$a_{{b${number}" for number in range(nodes)], dtype=object)
    graph = Graph(adjacency, ids, labels=labels, class_names=tuple(names), name=name)
    split = Split(*np.array_split(np.arange(nodes - unlabelled), 3))
    logits = 3 * ones + random.normal(size=ones.shape) - 2
    task = task_of(graph)
    estimates, columns = task.estimates(logits), ("loss", task.describe().short)
    noise, centres, sample = random.normal(size=(nodes, 8)), random.normal(size=(count, 8)), sample_nodes(graph)
    stages = [noise + 3 * (epoch / max(snapshots - 1, 1)) * centres[classes] for epoch in range(snapshots)]
    curve = np.linspace(0.9, 0.1, snapshots).tolist()
    scores = task.scores(estimates[split.test], labels[split.test]) if len(split.test) else {}
    return Findings(
        graph=graph,
        split=split,
        features=sparse.csr_array(np.maximum(noise, 0)),
        task=task,
        estimates=estimates,
        embeddings=stages[-1],
        history={
            "epoch": range(snapshots),
            **{f"{part}_{name}": curve for part in ("train", "val") for name in columns},
        },
        best_epoch=snapshots - 1,
        metrics={f"test_{key}": value for key, value in scores.items()},
        settings={"hidden1": 8},
        reasons=["Because <i>."],
        command="mindgcn train --label '<b>'",
        sample=sample,
        snapshots=[Snapshot(epoch, 0.5, stage[sample]) for epoch, stage in enumerate(stages)],
    )
