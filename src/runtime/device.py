"""Choosing the device, and with it the precision and the body of the sparse product."""

import os
from dataclasses import replace
from functools import cache

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..framework import ms

DENSE_NODES = 8192  # up to here Â takes at most 128 MB in fp16, and an accelerator multiplies it faster than it gathers

_in_use: list[tuple[str, int]] = []  # MindSpore binds a process to one device


@cache
def devices_present() -> tuple[str, ...]:
    """Best first."""
    contexts = {"Ascend": ms.device_context.ascend, "GPU": ms.device_context.gpu}
    return (*(name for name, context in contexts.items() if context.is_available()), "CPU")


def use_device(target: str = "auto", device_id: int | None = None) -> tuple[str, int]:
    """Bind this process to a device, and return its name and number."""
    if target not in ("auto", "CPU") and target not in devices_present():
        present = ", ".join(devices_present())
        raise MindGCNError(f"There is no {target} here; MindSpore finds: {present}. Name one, or --device_target auto.")
    if _in_use:
        if target not in ("auto", _in_use[0][0]) or device_id not in (None, _in_use[0][1]):
            raise MindGCNError("This process already runs on {} {}. Start another to change.".format(*_in_use[0]))
        return _in_use[0]

    target = devices_present()[0] if target == "auto" else target
    if device_id is None:
        device_id = (
            0 if target == "CPU" else int(os.environ.get("ASCEND_DEVICE_ID") or os.environ.get("DEVICE_ID") or 0)
        )
    try:
        ms.set_device(target, device_id)
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0]
        if "has been initialized" not in cause:  # then the caller's own MindSpore code already runs on this device
            way_out = "Check --device_target and --device_id."
            raise MindGCNError(f"Cannot use {target} {device_id}: {cause} {way_out}") from error
    if target == "CPU":
        os.environ.setdefault("MS_DEV_HOST_BLOCKING_RUN", "1")  # or two threads spin while a third does the work
    _in_use.append((target, device_id))
    return target, device_id


def on_device(config: ConfigGCN, num_nodes: int) -> ConfigGCN:
    """Bind the device, and return the settings with each auto decided."""
    target, device_id = use_device(config.device_target, config.device_id)
    if config.aggregation == "compiled" and target != "CPU":
        raise MindGCNError(f"The compiled kernels run on CPU only. On {target}, leave --aggregation at auto.")
    body = "compiled" if target == "CPU" else "dense" if num_nodes <= DENSE_NODES else "portable"
    return replace(
        config,
        device_target=target,
        device_id=device_id,
        precision=config.precision if config.precision != "auto" else "fp32" if target == "CPU" else "fp16",
        aggregation=config.aggregation if config.aggregation != "auto" else body,
    )
