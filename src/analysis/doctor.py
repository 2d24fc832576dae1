"""Checking a device: each backend of the sparse product, in each precision, against SciPy in float64."""

import os
import platform
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np
from scipy import sparse, special

from ..config import ConfigGCN
from ..dataset import Dataset
from ..formats import load
from ..framework import Tensor, ms, multiplies_in_fp16, nn
from ..gcn import GCN
from ..metrics import Loss
from ..ops.cpu.callback import kernel_route
from ..ops.masks import kept, kept_tensor, threshold
from ..ops.step import CompiledStep
from ..ops.weights import Weights
from ..runtime import cards
from ..runtime.device import backends, card_bytes, devices_present, on_device, use_device
from ..splits.drawing import choose_split
from ..system import interrupts
from ..system.process import core_count
from ..training.loop import Progress, train
from ..training.trainer import Trainer

TOLERANCE = {"fp32": 1e-4, "fp16": 3e-2}  # of the error's norm, as a share of the reference's
EPOCHS, LEAST_ACCURACY = 60, 0.85
LOSS_SCALE = 1024.0
LIBRARIES = ("numpy", "scipy", "numba")


@dataclass(frozen=True)
class Trial:
    """One backend in one precision. `problem` is empty if all is well."""

    aggregation: str
    precision: str
    problem: str
    logit_error: float = np.nan
    gradient_error: float = np.nan
    val_accuracy: float = np.nan
    epoch_ms: float = np.nan


def describe_machine(config: ConfigGCN) -> dict[str, str]:
    target, device_id = use_device(config.device_target, config.device_id)
    memory, route = card_bytes(), kernel_route()
    facts = {
        "System": f"{platform.platform()}, {core_count()} threads",
        "Python": ", ".join([platform.python_version(), *(f"{name} {version(name)}" for name in LIBRARIES)]),
        "MindSpore": f"{ms.__version__}, which finds {', '.join(devices_present())}",
        "Device": f"{target} {device_id}" + (f", with {memory / 1e9:.1f} GB" if memory else ""),
    }
    if target == "CPU":
        facts["Kernels"] = f"compiled, on {route}" if route else "none, as MindSpore has no custom operators here"
    if multiplies_in_fp16("fp32"):
        facts["Precision"] = "this chip multiplies fp32 matrices in fp16, so both have the tolerance of fp16"
    facts |= {kind: f"cannot be used. {cards.why_unusable(kind)}" for kind in cards.unusable()}
    toolkits = ("ASCEND_HOME_PATH", "CUDA_HOME")
    return facts | {name: os.path.realpath(os.environ[name]) for name in toolkits if os.environ.get(name)}


def dropout_problem() -> str:
    """The portable mask relies on int32 products that wrap around, which a device might saturate or round."""
    places, seed, limit = np.arange(4096, dtype=np.int32), 12345, threshold(0.5)
    try:
        mask = CompiledStep(_Mask(limit)).bind()(Tensor(places), Tensor([seed], ms.int32)).asnumpy()
    except Exception as error:
        return _first_line(error)
    wrong = np.count_nonzero(mask != [kept(place, seed, limit) for place in places.tolist()])
    return f"{wrong} of {len(places)} values differ from the host's" if wrong else ""


def trials(config: ConfigGCN) -> Iterator[Trial]:
    """A setting left at auto is tried in every form that the device has."""
    graph = load("digits")
    split = choose_split(graph)
    target, _ = use_device(config.device_target, config.device_id)
    for backend in backends(target) if config.aggregation == "auto" else [config.aggregation]:
        for precision in TOLERANCE if config.precision == "auto" else [config.precision]:
            settings = replace(config, aggregation=backend, precision=precision, epochs=EPOCHS, early_stopping=0)
            dataset = Dataset.of(graph, split, on_device(settings, graph.num_nodes))
            try:
                with interrupts.deferred():
                    trial = _trial(dataset)
            except Exception as error:  # whatever the device raises is the finding
                trial = Trial(backend, precision, _first_line(error))
            yield trial


def _trial(dataset: Dataset) -> Trial:
    config, trainer = dataset.config, Trainer(dataset)
    trainer.start(config.seed)
    batch = dataset.whole_batch(dataset.split.train, training=True)
    logits, *gradients = (tensor.asnumpy() for tensor in CompiledStep(_Probe(trainer.network)).bind(*batch)())
    exact_logits, *exact_gradients = _reference(dataset, trainer.weights())
    logit_error = _error(logits[: len(exact_logits)], exact_logits)
    pairs = zip(gradients, exact_gradients, strict=True)
    gradient_error = float(np.max([_error(gradient / LOSS_SCALE, exact) for gradient, exact in pairs]))

    progress = train(trainer, Progress(config.seed))
    tolerance = TOLERANCE["fp16" if multiplies_in_fp16(config.precision) else "fp32"]
    faults = {
        "wrong values": not logit_error <= tolerance,
        "wrong gradients": not gradient_error <= tolerance,
        "does not learn": progress.best["val_acc"] < LEAST_ACCURACY,
    }
    return Trial(
        config.aggregation,
        config.precision,
        ", ".join(fault for fault, found in faults.items() if found),
        logit_error,
        gradient_error,
        progress.best["val_acc"],
        1000 * statistics.median(epoch["time"] for epoch in progress.history),
    )


def _reference(dataset: Dataset, weights: Weights) -> tuple[np.ndarray, ...]:
    """The training nodes' logits Â relu(Â X W₁) W₂, and the gradients of their cross-entropy in W₁ and W₂."""
    nodes, (first, second) = dataset.split.train, weights.values()
    looped = dataset.graph.undirected.astype(np.float64) + sparse.identity(dataset.graph.num_nodes)
    scale = sparse.diags(np.ravel(looped.sum(axis=1)) ** -0.5)
    adjacency = sparse.csr_array(scale @ looped @ scale)
    aggregated = adjacency @ dataset.prepared.features
    hidden = np.maximum(aggregated @ first, 0)
    logits = adjacency[nodes] @ hidden @ second
    surplus = special.softmax(logits, axis=1) - np.eye(logits.shape[1])[dataset.labels.values[nodes]]
    spread = adjacency[nodes].T @ surplus / len(nodes)
    return logits, aggregated.T @ (spread @ second.T * (hidden > 0)), hidden.T @ spread


def _error(found: np.ndarray, exact: np.ndarray) -> float:
    return float(np.linalg.norm(found - exact) / np.linalg.norm(exact))


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]


class _Probe(nn.Cell):
    """A batch's logits and scaled gradients, without dropout."""

    def __init__(self, network: GCN) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.loss = network, Loss()
        self.gradient = ms.grad(self.objective, None, ms.ParameterTuple(network.trainable_params()), has_aux=True)

    def construct(self, inputs: tuple, targets: Tensor) -> tuple:
        gradients, logits = self.gradient(inputs, targets)
        return logits + gradients

    def objective(self, inputs: tuple, targets: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.network(*inputs)
        return self.loss(logits, targets) * LOSS_SCALE, logits


class _Mask(nn.Cell):
    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = limit

    def construct(self, places: Tensor, seed: Tensor) -> Tensor:
        return kept_tensor(places, seed, self.limit)
