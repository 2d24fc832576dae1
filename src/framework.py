"""MindSpore, imported with the settings that it reads only once. Take `ms`, `nn` and `ops` from here."""

import atexit
import logging
import os
import sys
import tempfile
import warnings
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from .system import process
from .system.postponing import postponed

# MindSpore imports these for its data pipelines, its image metrics and so on. They are a third of its loading time.
_ASCEND_OPERATORS = "mindspore.ops._op_impl.aicpu"
_SELDOM_USED = (
    _ASCEND_OPERATORS,
    *(f"mindspore.dataset{part}" for part in ("", ".core", ".core.config", ".engine", ".engine.datasets")),
    "mindspore._c_dataengine",
    "mindspore.onnx",
    "scipy.linalg",
    "scipy.ndimage",
)

os.environ.setdefault("GLOG_v", "4")  # its warnings concern its own internals; errors still arrive as exceptions
os.environ["MS_COMPILER_CACHE_ENABLE"] = "0"  # a step loaded from that cache crashes or returns NaN
os.environ.setdefault("DNNL_PRIMITIVE_CACHE_CAPACITY", "32")  # each new matmul shape keeps 0.6 MB, up to 1,024 of them
# When a compile fails, MindSpore writes rank_0/ into this folder, which by default is the current one.
os.environ.setdefault("MS_OM_PATH", f"{tempfile.gettempdir()}/mindgcn-compiler-{os.getpid()}")

# On aarch64, loading MindSpore makes the processor round subnormal numbers to zero, which NumPy then reports.
warnings.filterwarnings("ignore", "The value of the smallest subnormal", UserWarning)
import_module("scipy.sparse")  # in some versions it needs the real scipy.linalg
with postponed(_SELDOM_USED if process.is_ours() else ()):  # a user's own program gets MindSpore as it comes
    import mindspore as ms
    from mindspore import Tensor, nn, ops
    from mindspore._c_expression import MSContext  # nothing public tells why a plugin failed to load, or the chip

# Its Python side logs some errors at the top level before it raises them, whatever GLOG_v says.
logging.getLogger(f"ME.mindspore.log.{os.getpid()}").disabled = os.environ["GLOG_v"] == "4"  # noqa: SIM112

if ms.device_context.ascend.is_available():
    import_module(_ASCEND_OPERATORS)
if process.is_ours():  # on its way out MindSpore would load its data pipelines, only to find that none is open
    _none_open: Any = SimpleNamespace(_cleanup=lambda: None)
    atexit.register(sys.modules.setdefault, "mindspore.dataset.engine.iterators", _none_open)

__all__ = ["MSContext", "Tensor", "ms", "multiplies_in_fp16", "nn", "ops"]


def multiplies_in_fp16(precision: str) -> bool:
    """Whether matrix products round to fp16 on the device in use. The first Ascend 910 does that to fp32 too."""
    return precision == "fp16" or _is_first_910()


def _is_first_910() -> bool:
    on_ascend = ms.get_context("device_target") == "Ascend"
    return on_ascend and MSContext.get_instance().get_ascend_soc_version() == "ascend910"
