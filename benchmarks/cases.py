"""The graphs and models on which mindgcn meets its peers."""

import json
import pickle
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from synthetic import Size, generate
from tables import read as read_tables

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from src import ConfigGCN, Graph, Split, load
from src.features import fit_preparation
from src.graph import numbered
from src.splits.drawing import choose_split
from src.tasks import split_for_task
from src.tuning.trials import Trials

LARGE = Size(nodes=169_343, edges=1_200_000, features=128, classes=40, train_share=0.54, val_share=0.18)  # ogbn-arxiv
MEDIUM = Size(nodes=20_000, edges=200_000, features=64, classes=10, train_share=0.5, val_share=0.2, seed=1)
TEN_SEEDS = {"runs": 10}  # long enough for mindgcn to compile several epochs into one call
NO_INPUT_DROPOUT = {"input_dropout": 0, "bias": True, "decay_layers": "all"}
TUNED = NO_INPUT_DROPOUT | {"skip": True, "head": True, "norm": "layer", "learning_rate": 0.001, "row_normalize": False}


@dataclass(frozen=True)
class Case:
    title: str
    graph: Callable[[Path], Graph]  # from the folder of real data
    settings: dict
    epochs: int  # timed in each turn
    settling: int = 0  # further epochs, to get past the steep part of training before accuracies are compared
    cores: int | None = None
    peers_environment: dict = field(default_factory=dict)
    predicts: bool = False

    def write(self, data: Path, folder: Path) -> None:
        """The files of contenders/protocol.py. All contenders get the features as mindgcn prepares them."""
        graph, config = self.graph(data), ConfigGCN(**self.settings, device_target="CPU")
        features = fit_preparation(graph, ConfigGCN(row_normalize=config.row_normalize)).apply(graph)
        edges, split = (graph.undirected > 0).astype(np.float32), choose_split(graph)
        plain = Graph(edges, numbered(graph.num_nodes), features, labels=graph.labels, class_names=graph.class_names)
        write(folder, (plain, split, config), features, graph.labels, task="classes", outputs=len(graph.class_names))


@dataclass(frozen=True)
class Automatic(Case):
    """The model and the inputs of one of `auto`'s candidates. `settings` may name a split file below the real data."""

    candidate: str = "spread labels"  # which wins on the counties and on DBLP

    def write(self, data: Path, folder: Path) -> None:
        given = {name: str(data / file) for name, file in self.settings.items()} | {"device_target": "CPU"}
        graph, split = split_for_task(self.graph(data), ConfigGCN(**given))
        trials = Trials(graph, split, given)
        dataset, _ = trials.prepare(trials.candidates()[1][self.candidate])
        target, labels = dataset.task.target, graph.labels
        if target.name == "numbers":
            labels = target.to_outputs(labels)
        elif target.name == "links":
            labels = split.labelled_pairs("test")[1]
            write_steps(dataset, folder)
        source = graph, split, dataset.config
        write(folder, source, dataset.prepared.features, labels, task=target.name, outputs=dataset.task.output_dim)


def write(folder, source, features, labels, **described):
    """mindgcn starts from `source`, which is a graph, its split and the settings. The peers read the other files."""
    graph, split, config = source
    (folder / "source.pickle").write_bytes(pickle.dumps(source))
    settings = asdict(replace(config, input_dropout=config.feature_dropout))
    (folder / "settings.json").write_text(json.dumps(settings | described))
    np.savez(folder / "nodes.npz", labels=labels, **split.parts())
    sparse.save_npz(folder / "adjacency.npz", graph.undirected.astype(np.float32), compressed=False)
    if sparse.issparse(features):
        sparse.save_npz(folder / "features.npz", features, compressed=False)
    else:
        np.save(folder / "features.npy", features)


def write_steps(dataset, folder):
    """A whole run's pairs of nodes with the scorer's inputs, for contenders/torch_links.py."""
    arrays = {}
    for part, epochs in (("train", dataset.config.epochs), ("val", 1)):
        sampler = dataset.task.examples.sampler(dataset, dataset.task.target, part, 0, 1)
        steps = [
            draw.for_readout() | {"signed": draw.targets(0)} for seed in range(epochs) for draw in sampler.epoch(seed)
        ]
        arrays |= {f"{part}_{name}": np.stack([step[name].asnumpy() for step in steps]) for name in steps[0]}
    pairs, _ = dataset.split.labelled_pairs("test")
    steps = dataset.steps_per_epoch
    np.savez(folder / "steps.npz", **arrays, steps=steps, test_pairs=pairs, test_inputs=sampler.inputs(pairs))


def planetoid(name, **options):
    return lambda data: load(data / "planetoid", dataset=name, **options)


def stored(name):
    return lambda data: load(data / "npz" / f"{name}.npz")


def generated(size, hub=False, filled=1.0):
    def graph(_):
        adjacency, features, labels, *split = generate(size)
        if hub:
            spokes = np.zeros(size.nodes - 1, int), np.arange(1, size.nodes)
            adjacency = adjacency.maximum(sparse.csr_matrix((np.ones(size.nodes - 1), spokes), adjacency.shape))
        if filled < 1:
            features = sparse.csr_array(features > np.quantile(features[:1000], 1 - filled), dtype=np.float32)
        adjacency, names = sparse.csr_array(adjacency, dtype=np.float32), tuple(numbered(size.classes))
        return Graph(
            adjacency, numbered(size.nodes), features, labels=labels, class_names=names, splits=(Split(*split),)
        )

    return graph


CASES = {
    "cora": Case("Cora, `paper`", planetoid("cora"), TEN_SEEDS, 40),
    "cora_once": Case("The same, in a run of one seed", planetoid("cora"), {}, 40),
    "citeseer": Case("Citeseer, `paper`", planetoid("citeseer"), TEN_SEEDS, 40),
    "pubmed": Case("Pubmed, `paper`", planetoid("pubmed"), TEN_SEEDS, 20),
    "photo": Case(
        "Amazon Photo, 6 × 256",
        stored("amazon_photo"),
        TUNED | {"layers": 6, "hidden1": 256, "weight_decay": 5e-5},
        4,
        settling=40,
    ),
    "cs": Case("Coauthor CS, 2 × 512", stored("coauthor_cs"), TUNED | {"hidden1": 512, "dropout": 0.3}, 2),
    "large": Case("Large, 2 × 256", generated(LARGE), NO_INPUT_DROPOUT | {"hidden1": 256}, 1, predicts=True),
    "large_pooled": Case(
        "The same, peers keeping freed memory",
        generated(LARGE),
        NO_INPUT_DROPOUT | {"hidden1": 256},
        1,
        peers_environment={"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)},
    ),
    "large_norm": Case(
        "Large, 3 × 256, batch norm",
        generated(LARGE),
        NO_INPUT_DROPOUT | {"hidden1": 256, "layers": 3, "norm": "batch"},
        1,
        settling=8,
    ),
    "batches": Case(
        "Mini-batches, 3 × 256, 240,000 nodes",
        generated(Size().scaled(0.1)),
        NO_INPUT_DROPOUT | {"hidden1": 256, "layers": 3, "batch_size": 1024, "fanout": 10},
        1,
        settling=4,
    ),
    "width_7": Case("Medium, width 7", generated(MEDIUM), {"hidden1": 7}, 8, settling=200),
    "width_100": Case("Medium, width 100", generated(MEDIUM), {"hidden1": 100}, 4),
    "width_100_tenfold": Case("The same, ten times the graph", generated(MEDIUM.scaled(10)), {"hidden1": 100}, 1),
    "width_512": Case(
        "Medium, sparse features, width 512",
        generated(replace(MEDIUM, features=500), filled=0.04),
        {"hidden1": 512, "row_normalize": False, "learning_rate": 0.003},  # or accuracy swings from epoch to epoch
        2,
        settling=25,
    ),
    "hub": Case(
        "A hub with a million neighbours",
        generated(replace(MEDIUM, nodes=1_000_001, edges=1_000_000, features=16), hub=True),
        {},
        1,
    ),
    "deep": Case(
        "Minesweeper, 12 × 64, batch norm",
        stored("minesweeper"),
        TUNED | {"layers": 12, "hidden1": 64, "norm": "batch", "dropout": 0.2, "learning_rate": 0.01},
        4,
        settling=70,
    ),
    "one_core": Case("Medium, width 100, one core", generated(MEDIUM), {"hidden1": 100}, 4, cores=1),
    "numbers": Automatic("Numbers: counties, `auto`", partial(read_tables, "election"), {}, 40, settling=90),
    "kinds": Automatic(
        "Kinds of node: DBLP, `auto`", partial(read_tables, "dblp"), {"split_file": "tables/dblp/split.csv"}, 40
    ),
    "links": Automatic("Links: Cora, ten steps", planetoid("cora", task="links"), {}, 4, candidate="links"),
    "links_pubmed": Automatic("Links: Pubmed, ten steps", planetoid("pubmed", task="links"), {}, 1, candidate="links"),
}
