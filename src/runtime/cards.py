"""The machine's Ascend and GPU cards: how many MindSpore can use, why it cannot use one, and their memory."""

import ctypes
import os
import platform
import re
import shutil
from functools import cache
from pathlib import Path
from types import ModuleType

from ..framework import MSContext, Tensor, ms

KINDS = ("Ascend", "GPU")  # best first
DRIVER_TOOLS = {"Ascend": "npu-smi", "GPU": "nvidia-smi"}
DEVICE_FILES = {"Ascend": "davinci[0-9]*", "GPU": "nvidia[0-9]*"}
VISIBILITY = {"Ascend": "ASCEND_RT_VISIBLE_DEVICES", "GPU": "CUDA_VISIBLE_DEVICES"}
CANN_FOR_MINDSPORE = {"2.7.1": "8.3", "2.9": "9.0", "2.10": "9.1"}  # the newest that each takes; 8.5 for the others
SMALLEST_ASCEND = 32e9  # bytes


@cache
def count(kind: str) -> int:
    """`is_available` says only that MindSpore's plugin has loaded, so the driver is asked too."""
    try:
        return _context(kind).device_count() if _context(kind).is_available() else 0
    except RuntimeError:  # CUDA's answer when it sees no card
        return 0


def unusable() -> list[str]:
    """The kinds of card that the machine seems to have, and of which MindSpore counts none."""
    return [kind for kind in KINDS if not count(kind) and (_has_driver(kind) or _context(kind).is_available())]


def why_unusable(kind: str) -> str:
    """The cause and the way out, for a kind of card of which MindSpore counts none."""
    if _context(kind).is_available():
        return f"The driver shows no card. Check `{DRIVER_TOOLS[kind]}` and the variable {VISIBILITY[kind]}."
    if platform.system() != "Linux" or (kind == "GPU" and platform.machine() != "x86_64"):
        return f"MindSpore supports {kind} only on {'x86 ' * (kind == 'GPU')}Linux."
    errors = MSContext.get_instance().load_plugin_error()
    if missing := re.search(rf"libmindspore_{kind.lower()}\S* failed\. (\S+): cannot open", errors):
        cause = f"The library {missing[1]} was not found."
    elif kind == "GPU" and not Path(os.environ.get("CUDA_HOME") or os.devnull, "bin", "nvcc").exists():
        cause = "CUDA_HOME does not name a folder that holds bin/nvcc."
    elif kind == "GPU":
        cause = f"MindSpore could not load its plugin for the CUDA in {os.environ['CUDA_HOME']}."
    else:
        cause = "MindSpore could not load its plugin for CANN."
    return f"{cause} {_what_to_install(kind)}"


def memory_bytes(kind: str, number: int) -> float:
    """What this process can use of the card that it is bound to."""
    (Tensor([0.0]) + 1).asnumpy()  # a card reports no memory until it has been started
    if kind == "Ascend":  # MindSpore may reserve nearly all of it at once, so what is free says nothing
        return ms.hal.get_device_properties(number).total_memory or SMALLEST_ASCEND
    # MindSpore tells only a GPU's total, but other programs often hold a part. Its plugin has loaded this library.
    cuda, free, total = ctypes.CDLL("libcudart.so.11.0"), ctypes.c_size_t(), ctypes.c_size_t()
    if cuda.cudaSetDevice(number) or cuda.cudaMemGetInfo(ctypes.byref(free), ctypes.byref(total)):
        return ms.hal.get_device_properties(number).total_memory
    return min(free.value + ms.runtime.memory_reserved(), total.value)


def _what_to_install(kind: str) -> str:
    if kind == "GPU":
        return "Install CUDA 11.6 with cuDNN 8, set CUDA_HOME to it, and add its lib64 to LD_LIBRARY_PATH."
    cann = next((cann for release, cann in CANN_FOR_MINDSPORE.items() if ms.__version__.startswith(release)), "8.5")
    return f"Install CANN {cann}, which matches MindSpore {ms.__version__}, and source its set_env.sh."


def _context(kind: str) -> ModuleType:
    return getattr(ms.device_context, kind.lower())


def _has_driver(kind: str) -> bool:
    return bool(shutil.which(DRIVER_TOOLS[kind])) or any(Path("/dev").glob(DEVICE_FILES[kind]))
