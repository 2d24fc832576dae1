"""How much memory training takes, how much there is, and so whether it runs on the whole graph or in mini-batches."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..config import ConfigGCN
from ..dataset import Dataset
from ..errors import MindGCNError
from ..ops.cpu.callback import kernel_route
from ..ops.product import portable_bytes
from ..system.process import available_bytes
from ..system.progress import log
from . import ranks
from .device import card_bytes
from .inference import OWN_LAYER_BYTES, WHOLE_BYTES, bytes_to_predict_whole

BATCH_SIZE = 1024
LIBRARIES = 600e6  # MindSpore, numba and one compiled step
EXTRA_COPIES = 2.5  # of the hidden layers, as measured, where the kernels cannot share MindSpore's memory
BATCHES_ON_HOST = 4  # the sampler works ahead of the step
WHOLE_GRAPH_SHARE = 0.75  # of the memory, since the estimate is not exact
MANY_OUTPUTS = 1 << 27  # nodes × classes, from which a step on the whole graph is mostly its last layer


class Demand(NamedTuple):
    """Bytes, in the host's memory or in the card's."""

    needed: float
    available: float
    place: str


def check_outputs(dataset: Dataset) -> None:
    """Every node gets a value for every class, whatever the settings, so this can be told before any are tried."""
    if not _has_many_outputs(dataset):
        return
    job = f"{dataset.graph.num_nodes:,} nodes in {dataset.task.output_dim:,} classes"
    needed, available = LIBRARIES + WHOLE_BYTES + _output_bytes(dataset), available_bytes()
    if needed > available:
        raise MindGCNError(
            f"{dataset.graph.name}: scoring {job} needs about {needed / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB is "
            "available. Check --label, merge the rarest classes, or use a larger machine."
        )
    log.info("Scoring %s will take about %.1f GB.", job, needed / 1e9)


def fitted_to_memory(dataset: Dataset, config: ConfigGCN) -> tuple[ConfigGCN, str]:
    """The settings with `batch_size` decided, and a sentence on it. `config` has its device."""
    if config.batch_size and config.needs_whole_graph:
        raise MindGCNError(
            "--norm batch, --consistency and --hops above 1 need the whole graph, and --batch_size asks for "
            "mini-batches. Use --batch_size 0; or --norm layer --consistency 0 --hops 1; or one convolution over "
            "several hops: --layers 1 --head True --skip False --hops 8."
        )
    if config.batch_size is None:
        is_whole = config.needs_whole_graph or fits_whole(dataset, config)
        config = replace(config, batch_size=0 if is_whole else BATCH_SIZE)
    demand = _tightest(dataset, config)
    how = f"in mini-batches of {config.batch_size:,}" if config.batch_size else "on the whole graph"
    needed, available = f"{demand.needed / 1e9:,.1f} GB", f"{demand.available / 1e9:,.1f} GB"
    if demand.needed > demand.available:
        way_out = "Lower --batch_size, --fanout or --layers" if config.batch_size else "Use --batch_size 1024"
        way_out += " with --norm layer --consistency 0 --hops 1" * config.needs_whole_graph
        raise MindGCNError(
            f"{dataset.graph.name}: training {how} needs about {needed}, and {available} is available{demand.place}. "
            f"{way_out}, lower --hidden1, or use a larger machine."
        )
    return config, f"Training {how}, in about {needed} of the {available} available{demand.place}."


def fits_whole(dataset: Dataset, config: ConfigGCN) -> bool:
    """Whether a step on the whole graph is worth taking and leaves some memory to spare. `config` has its device."""
    whole = _tightest(dataset, replace(config, batch_size=0))
    return whole.needed <= WHOLE_GRAPH_SHARE * whole.available and not _has_many_outputs(dataset)


def _has_many_outputs(dataset: Dataset) -> bool:
    return dataset.graph.num_nodes * len(dataset.task.target.class_names) > MANY_OUTPUTS


def _output_bytes(dataset: Dataset) -> float:
    """The logits of the model and of its fallback, beside the probabilities or the arrays that judge one part."""
    nodes, split, task = dataset.graph.num_nodes, dataset.split, dataset.task
    judging = (
        max(nodes + 7 * len(split.val), 4 * len(split.test)) if task.target.class_names else 0
    )  # calibration is in fp64
    return 4 * task.output_dim * (nodes + max(2 * nodes, judging))


def _tightest(dataset: Dataset, config: ConfigGCN) -> Demand:
    """The host or, if that is fuller, the card. Prediction fits itself to the card, in chunks if it has to."""
    workers = ranks.on_this_host
    place = f" to the {workers} workers on this host" if workers > 1 else ""
    demands = [Demand(host_bytes(dataset, config, workers), available_bytes(workers), place)]
    if card := card_bytes():
        demands.append(Demand(step_bytes(dataset, config), card, " on the card"))
    return max(demands, key=lambda demand: demand.needed / demand.available)


def host_bytes(dataset: Dataset, config: ConfigGCN, workers: int = 1) -> float:
    """The formula of docs/sizing.md. All workers train, and only the first scores."""
    nodes, outputs = dataset.graph.num_nodes, dataset.task.output_dim
    graph = 8 * dataset.prepared.cutter.adjacency.nnz + 2 * nodes * _feature_bytes(dataset, config)
    whole = bytes_to_predict_whole(replace(dataset.prepared, config=config), outputs)
    propagating = 2 * graph if config.hops > 1 else 0  # all features, over all hops, ahead of the chunks
    scoring = (max(WHOLE_BYTES, propagating) if whole is None else graph + whole) + _output_bytes(dataset)
    scoring += 8 * outputs * _sizes(dataset, config)[0][-1]  # MindSpore's pool keeps the room of a step's outputs
    step = (
        step_bytes(dataset, config) if config.device_target == "CPU" else _input_bytes(dataset, config, BATCHES_ON_HOST)
    )
    return workers * (LIBRARIES + 150 * nodes) + (workers - 1) * (graph + step) + max(graph + step, scoring)


def step_bytes(dataset: Dataset, config: ConfigGCN) -> float:
    """What a training step holds on the device."""
    inputs, hidden, outputs = dataset.prepared.features.shape[1], config.hidden1, dataset.task.output_dim
    weights = 32 * (inputs + (config.layers + config.head - 2) * hidden + outputs) * hidden * (1 + config.skip)
    rows, entries = _sizes(dataset, config)
    hidden_values = hidden * (sum(rows[1:-1]) + config.head * rows[-1])
    if config.aggregation == "compiled":
        kept = 4 * ((2 + (config.norm != "none") + (config.hops > 1)) * hidden_values + hidden * rows[1])
        if config.activation != "relu":  # its steps are not fused, and those of a norm broadcast
            kept += (8 + 180 * (config.norm != "none")) * hidden_values
        passing = EXTRA_COPIES * kept if kernel_route() == "copies" else 0
    else:
        size = _value_bytes(config)
        kept = (size * (2 + bool(config.dropout) + (config.hops > 1)) + 8 * (config.norm != "none")) * hidden_values
        masks, products = _masked_values(dataset, config), _portable_products(dataset, config)
        kept += 4 * sum(masks)  # each mask's positions
        # A mask and a product take large arrays, though one at a time.
        arrays = [portable_bytes(*sizes) + 8 * sizes[0] * sizes[2] for sizes in products]
        passing = max(size * hidden * rows[1], 12 * max(masks), *arrays)
        if config.device_target == "CPU":
            # MindSpore's CPU pool reuses less, and each operator that broadcasts keeps 16 bytes for every value.
            passing *= 2
            kept += 96 * sum(masks) + 180 * (config.norm != "none") * hidden_values
    if config.layer is not None:
        widths = [hidden] * (config.layers - 1) + [hidden if config.head else outputs]
        kept += OWN_LAYER_BYTES * float(np.dot(entries, widths))
    samples = config.samples if config.consistency else 1
    batches = BATCHES_ON_HOST if config.device_target == "CPU" else 1
    return weights + _input_bytes(dataset, config, batches) + samples * (kept + 16 * outputs * rows[-1]) + passing


def step_sizes(nodes: int, edges: int, config: ConfigGCN) -> tuple[list[float], list[float]]:
    """About how many rows each layer of a step reads, then the last one's own; and the stored values of each block."""
    degree = edges / nodes if config.hops else 0
    neighbours = min(degree, config.step_fanout or degree)
    rows = [float(min(config.batch_size or nodes, nodes))]
    for _ in range(config.layers):  # as if the neighbours were drawn at random
        rows.insert(0, nodes - (nodes - rows[0]) * np.exp(-rows[0] * neighbours / nodes))
    return rows, [count * (neighbours + 1) for count in rows[1:]]


def _sizes(dataset: Dataset, config: ConfigGCN) -> tuple[list[float], list[float]]:
    return step_sizes(dataset.graph.num_nodes, dataset.prepared.cutter.adjacency.nnz, config)


def _input_bytes(dataset: Dataset, config: ConfigGCN, batches: int) -> float:
    """The features and the blocks of Â, for training and for validation, or for this many mini-batches."""
    rows, entries = _sizes(dataset, config)
    features = rows[0] * _feature_bytes(dataset, config)
    if config.aggregation == "compiled":  # dropout makes a copy of the features
        return 24 * sum(entries) + features * (batches if config.batch_size else 2 + bool(config.feature_dropout))
    if _has_dense_features(dataset, config):
        features *= _value_bytes(config) / 4
    if config.aggregation == "dense":
        blocks = [_value_bytes(config) * read * written * bool(config.hops) for read, written in pairwise(rows)]
    else:
        blocks = [12 * count for count in entries]
    if config.batch_size:
        return batches * (features + sum(blocks))
    prepared = replace(dataset.prepared, config=config)
    unneeded = sum(map(prepared.can_propagate_ahead, (True, False))) * blocks[0]
    # The last layer's rows are split between training and validation, and each has the other layers to itself.
    return 2 * features + max(2 * sum(blocks) - blocks[-1] - unneeded, 0)


def _masked_values(dataset: Dataset, config: ConfigGCN) -> list[float]:
    """How many values dropout covers in the input, and in each hidden layer."""
    rows, _ = _sizes(dataset, config)
    hidden_rows = rows[1:] if config.head else rows[1:-1]
    inputs = rows[0] * _features_per_node(dataset, config) * bool(config.feature_dropout)
    return [inputs, *(count * config.hidden1 * bool(config.dropout) for count in hidden_rows)]


def _portable_products(dataset: Dataset, config: ConfigGCN) -> list[tuple[int, int, int]]:
    """The rows, stored values and width of each product that a step leaves to the portable backend."""
    if config.aggregation != "portable":
        return []
    prepared, (rows, entries) = replace(dataset.prepared, config=config), _sizes(dataset, config)
    widths = [
        prepared.features.shape[1],
        *[config.hidden1] * (config.layers + config.head - 1),
        dataset.task.output_dim,
    ]
    is_sparse = not _has_dense_features(dataset, config)
    products = [(rows[0], rows[0] * _features_per_node(dataset, config), widths[1])] * is_sparse
    for layer in range(prepared.can_propagate_ahead(True), config.layers):
        # A convolution aggregates before its weights if that leaves fewer values, as `Convolve` decides.
        before = rows[layer + 1] * widths[layer] < rows[layer] * widths[layer + 1] and not (is_sparse and layer == 0)
        products += [(rows[layer], entries[layer], widths[layer if before else layer + 1])] * config.hops
    return [(int(count), int(stored), width) for count, stored, width in products]


def _value_bytes(config: ConfigGCN) -> int:
    return 2 if config.precision == "fp16" else 4


def _feature_bytes(dataset: Dataset, config: ConfigGCN) -> float:
    """Of one node, in fp32."""
    return (4 if _has_dense_features(dataset, config) else 8) * _features_per_node(dataset, config)


def _features_per_node(dataset: Dataset, config: ConfigGCN) -> float:
    features = dataset.prepared.features
    return features.shape[1] if _has_dense_features(dataset, config) else features.size / features.shape[0]


def _has_dense_features(dataset: Dataset, config: ConfigGCN) -> bool:
    return isinstance(dataset.prepared.features, np.ndarray) or config.aggregation == "dense" or bool(config.layer)
