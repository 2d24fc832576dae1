"""A run whose classes drift apart, made without training, and the sections of a page."""

import html
import re
from dataclasses import replace

import numpy as np
from scipy import sparse

from src.graph import UNLABELLED, Graph, Split
from src.runs.findings import Findings, Snapshot, sample_nodes
from src.tasks import Task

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
    task = Task.of(graph)
    estimates, columns = task.target.estimates(logits), ("loss", task.target.describe().short)
    noise, centres, sample = random.normal(size=(nodes, 8)), random.normal(size=(count, 8)), sample_nodes(graph)
    stages = [noise + 3 * (epoch / max(snapshots - 1, 1)) * centres[classes] for epoch in range(snapshots)]
    curve = np.linspace(0.9, 0.1, snapshots).tolist()
    scores = task.target.scores(estimates[split.test], labels[split.test]) if len(split.test) else {}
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


def made_up_outputs(graph):
    """Findings for any graph with labels, from outputs that are its targets with some noise."""
    random, sample = np.random.default_rng(0), sample_nodes(graph)
    split = Split(*np.array_split(np.flatnonzero(graph.labelled), 3))
    task = Task.of(graph, split.train)
    truth = task.target.to_outputs(graph.labels)[:, None] if graph.has_numbers else task.target.indicators(graph.labels)
    outputs = truth + 0.3 * random.normal(size=truth.shape)
    task = task.with_target(task.target.calibrated(outputs[split.val], graph.labels[split.val]))
    estimates, hidden = task.target.estimates(outputs), np.hstack([outputs, random.normal(size=(graph.num_nodes, 1))])
    scores = task.target.scores(estimates[split.test], graph.labels[split.test])
    curves = {
        f"{part}_{name}": [0.1, 0.9] for part in ("train", "val") for name in ("loss", task.target.describe().short)
    }
    return replace(
        made_up_run(30),
        graph=graph,
        split=split,
        task=task,
        features=hidden,
        estimates=estimates,
        embeddings=hidden,
        history={"epoch": [1, 2], **curves},
        best_epoch=2,
        metrics={f"test_{key}": value for key, value in scores.items()},
        sample=sample,
        snapshots=[Snapshot(epoch, 0.5, hidden[sample]) for epoch in (0, 2)],
    )


def table_of(found, panel):
    """The cells of the tables that a panel makes, as a dict of text for each row."""
    rows = (
        re.findall(r'data-title="(.*?)".*?>(.*?)</td>', row, re.DOTALL)
        for row in found.joined(panel(found)).split("<tr>")
    )
    return [{title: html.unescape(re.sub("<.*?>", "", cell)).strip() for title, cell in row} for row in rows if row]


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)
