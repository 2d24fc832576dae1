"""Choosing the device, and with it the precision and the backend of the sparse product."""

import os
import platform
from contextlib import suppress
from dataclasses import replace

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..framework import ms, multiplies_in_fp16
from ..ops.cpu.callback import kernel_route
from ..system.process import core_count
from . import cards, ranks

DENSE_NODES = 8192  # up to here Â takes at most 128 MB in fp16, and an accelerator multiplies it faster than it gathers
MOST_THREADS = 25  # that MindSpore starts for its CPU kernels, if the machine has so many cores

_in_use: list[tuple[str, int]] = []  # MindSpore binds a process to one device


def devices_present() -> tuple[str, ...]:
    """Best first."""
    return (*(kind for kind in cards.KINDS if cards.count(kind)), "CPU")


def use_device(target: str = "auto", device_id: int | None = None) -> tuple[str, int]:
    """Bind this process to a device, and return its name and number."""
    if target in cards.KINDS and not cards.count(target):
        raise MindGCNError(
            f"There is no {target} here; MindSpore finds: {', '.join(devices_present())}. "
            f"{cards.why_unusable(target)} To run on what is there, use --device_target auto."
        )
    if not _in_use:
        _in_use.append(_bind(devices_present()[0] if target == "auto" else target, device_id))
    elif target not in ("auto", _in_use[0][0]) or device_id not in (None, _in_use[0][1]):
        raise MindGCNError("This process already runs on {} {}. Start another to change.".format(*_in_use[0]))
    return _in_use[0]


def on_device(config: ConfigGCN, num_nodes: int) -> ConfigGCN:
    """Bind the device, and return the settings with each auto decided."""
    target, device_id = use_device(config.device_target, config.device_id)
    if config.aggregation not in ("auto", *backends(target)):
        where = platform.system().replace("Darwin", "macOS") if target == "CPU" else target
        raise MindGCNError(
            f"The compiled backend runs only on CPU under Linux. On {where}, use --aggregation auto, portable or dense."
        )
    # Under a learned λ the matrix holds the edges' own weights, which a product in fp16 may not be able to hold.
    is_dense = target != "CPU" and num_nodes <= DENSE_NODES and not (config.learn_self_loop or config.layer)
    backend = "dense" if is_dense else backends(target)[0]
    return replace(
        config,
        device_target=target,
        device_id=device_id,
        precision=config.precision if config.precision != "auto" else "fp32" if target == "CPU" else "fp16",
        aggregation=config.aggregation if config.aggregation != "auto" else backend,
    )


def backends(target: str) -> tuple[str, ...]:
    """The backends of the sparse product that run on this device. The first is the best for a large graph."""
    return ("compiled", "portable", "dense") if target == "CPU" and kernel_route() else ("portable", "dense")


def card_bytes() -> float | None:
    """The memory of the card in use, or None on CPU."""
    target, device_id = use_device()
    return None if target == "CPU" else cards.memory_bytes(target, device_id)


def describe(config: ConfigGCN) -> list[str]:
    """Sentences for the log on where and how a job runs. `config` comes from `on_device`."""
    target = config.device_target
    route = f" (kernels on {kernel_route()})" if config.aggregation == "compiled" else ""
    sentences = [f"Device: {target} {config.device_id}, {config.precision}, {config.aggregation} aggregation{route}."]
    if target == "CPU" and not kernel_route():
        sentences.append("The faster compiled backend needs MindSpore's custom operators, which exist only on Linux.")
    if config.precision == "fp32" and multiplies_in_fp16(config.precision):
        sentences.append("This first-generation Ascend 910 multiplies matrices in fp16 even so.")
    if target == "CPU":
        sentences += [f"No {kind} card can be used here. {cards.why_unusable(kind)}" for kind in cards.unusable()]
    return sentences


def _bind(target: str, device_id: int | None) -> tuple[str, int]:
    if device_id is None:
        device_id = 0 if target == "CPU" else ranks.card_number(target)
    if target != "CPU" and device_id >= cards.count(target):
        raise MindGCNError(
            f"There is no {target} {device_id}: MindSpore counts {cards.count(target)}, numbered from 0. "
            "Lower --device_id, or start no more workers than there are cards."
        )
    try:
        ms.set_device(target, device_id)
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0]
        if "has been initialized" not in cause:  # then the caller's own MindSpore code already runs on this device
            way_out = "Check --device_target and --device_id."
            raise MindGCNError(f"Cannot use {target} {device_id}: {cause} {way_out}") from error
    if (cores := core_count()) < min(os.cpu_count() or 1, MOST_THREADS):  # more would spin, and use up a quota
        with suppress(RuntimeError):  # the caller's own choice stands
            ms.device_context.cpu.op_tuning.threads_num(cores)
    if target == "CPU":
        os.environ.setdefault("MS_DEV_HOST_BLOCKING_RUN", "1")  # or two threads spin while a third does the work
    else:
        with suppress(RuntimeError):  # it can be set only once, and the caller's own choice stands
            ms.set_deterministic(True)
    return target, device_id
