"""How much memory training takes, how much there is, and so whether it runs on the whole graph or in mini-batches."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from ..config import ConfigGCN
from ..dataset import Dataset
from ..errors import MindGCNError
from .inference import WHOLE_BYTES, bytes_to_predict_whole

BATCH_SIZE = 1024
LIBRARIES = 600e6  # MindSpore, numba and one compiled step
CARD = 16e9  # taken as the memory of any accelerator: the smallest in common use
WHOLE_GRAPH_SHARE = 0.75  # of the memory, since the estimate is not exact
CONTAINER_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")  # cgroup versions 2 and 1
CGROUPS = Path("/sys/fs/cgroup")


def fitted_to_memory(dataset: Dataset, config: ConfigGCN) -> tuple[ConfigGCN, str]:
    """The settings with `batch_size` decided, and a sentence on it. `config` has its device."""
    if config.batch_size and config.needs_whole_graph:
        raise MindGCNError(
            "--norm batch, --consistency and --hops above 1 need the whole graph, and --batch_size asks for "
            "mini-batches. Use --batch_size 0, or --norm layer --consistency 0 --hops 1."
        )
    if config.batch_size is None:
        needed, room = _tightest(dataset, replace(config, batch_size=0))
        fits = needed <= WHOLE_GRAPH_SHARE * room
        config = replace(config, batch_size=0 if fits or config.needs_whole_graph else BATCH_SIZE)
    needed, room = _tightest(dataset, config)
    how = f"in mini-batches of {config.batch_size:,}" if config.batch_size else "on the whole graph"
    if needed > room:
        way_out = "Lower --batch_size, --fanout or --layers" if config.batch_size else "Use --batch_size 1024"
        way_out += " with --norm layer --consistency 0 --hops 1" * config.needs_whole_graph
        raise MindGCNError(
            f"{dataset.graph.name}: training {how} needs about {needed / 1e9:,.1f} GB, and {room / 1e9:,.1f} GB is "
            f"available. {way_out}, lower --hidden1, or use a larger machine."
        )
    return config, f"Training {how}, in about {needed / 1e9:,.1f} GB of the {room / 1e9:,.1f} GB available."


def _tightest(dataset: Dataset, config: ConfigGCN) -> tuple[float, float]:
    """The bytes needed and the bytes there are: on the host or, if that is fuller, on the card."""
    places = [(needed_bytes(dataset, config), available_bytes())]
    if config.device_target != "CPU":
        places.append((step_bytes(dataset, config), CARD))
    return max(places, key=lambda place: place[0] / place[1])


def available_bytes() -> float:
    """What this process may grow to: the machine's free memory and its own, within the limit of its container."""
    limits = [path.read_text().strip() for name in CONTAINER_LIMITS if (path := CGROUPS / name).exists()]
    machine = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    return min([machine, *(int(limit) for limit in limits if limit.isdigit())])


def needed_bytes(dataset: Dataset, config: ConfigGCN) -> float:
    """The formula of docs/sizing.md."""
    nodes, classes = dataset.graph.num_nodes, dataset.graph.num_classes
    graph = 8 * dataset.prepared.cutter.adjacency.nnz + 2 * nodes * _feature_bytes(dataset, config)
    whole = bytes_to_predict_whole(replace(dataset.prepared, config=config), classes)
    scoring = (WHOLE_BYTES if whole is None else graph + whole) + 12 * nodes * classes
    return LIBRARIES + 150 * nodes + max(graph + step_bytes(dataset, config), scoring)


def step_bytes(dataset: Dataset, config: ConfigGCN) -> float:
    """What a training step holds, which is all that a card has to."""
    (nodes, inputs), hidden, classes = dataset.prepared.features.shape, config.hidden1, dataset.graph.num_classes
    edges, depth = dataset.prepared.cutter.adjacency.nnz, config.layers + config.head
    weights = 32 * (inputs + (depth - 2) * hidden + classes) * hidden * (1 + config.skip)

    rows, entries = step_sizes(nodes, edges, config)
    kept_per_layer = 2 + (config.norm != "none") + (config.hops > 1)
    between = sum(rows[1:-1]) + config.head * rows[-1]
    samples = config.samples if config.consistency else 1
    layers = 4 * samples * (hidden * (kept_per_layer * between + rows[1]) + 4 * classes * rows[-1])
    blocks = 24 * sum(entries)
    if config.aggregation == "portable":
        blocks += 8 * hidden * max(entries)  # a message for each edge, and its gradient
    elif config.aggregation == "dense":
        blocks = 8 * sum(np.multiply(rows[:-1], rows[1:]))
    copies = 4 if config.batch_size else 2 + bool(config.feature_dropout)  # batches wait ahead; validation has its own
    return weights + layers + blocks + copies * rows[0] * _feature_bytes(dataset, config)


def _feature_bytes(dataset: Dataset, config: ConfigGCN) -> float:
    """Of one node."""
    features = dataset.prepared.features
    is_dense = isinstance(features, np.ndarray) or config.aggregation == "dense"
    return 4 * features.shape[1] if is_dense else 8 * features.size / features.shape[0]


def step_sizes(nodes: int, edges: int, config: ConfigGCN) -> tuple[list[float], list[float]]:
    """About how many rows each layer of a step reads, then the last one's own; and the stored values of each block."""
    degree = edges / nodes if config.hops else 0
    heard = min(degree, config.fanout) if config.batch_size and config.fanout else degree
    rows = [float(min(config.batch_size or nodes, nodes))]
    for _ in range(config.layers):  # as if the neighbours were drawn at random
        rows.insert(0, nodes - (nodes - rows[0]) * np.exp(-rows[0] * heard / nodes))
    return rows, [count * (heard + 1) for count in rows[1:]]
