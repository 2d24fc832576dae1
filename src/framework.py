"""MindSpore, imported with the settings that it reads only once. Take `ms`, `nn` and `ops` from here."""

import logging
import os
import tempfile
import warnings

os.environ.setdefault("GLOG_v", "4")  # its warnings concern its own internals; errors still arrive as exceptions
os.environ["MS_COMPILER_CACHE_ENABLE"] = "0"  # a step loaded from that cache crashes or returns NaN
os.environ.setdefault("DNNL_PRIMITIVE_CACHE_CAPACITY", "32")  # each new matmul shape keeps 0.6 MB, up to 1,024 of them
# When a compile fails, MindSpore writes rank_0/ into this folder, which by default is the current one.
os.environ.setdefault("MS_OM_PATH", f"{tempfile.gettempdir()}/mindgcn-compiler-{os.getpid()}")

import mindspore as ms
from mindspore import Tensor, nn, ops
from mindspore._c_expression import MSContext  # nothing public tells why a plugin failed to load, or which chip it is

# Its Python side logs some errors at the top level before it raises them, whatever GLOG_v says.
logging.getLogger(f"ME.mindspore.log.{os.getpid()}").disabled = os.environ["GLOG_v"] == "4"  # noqa: SIM112
# On aarch64, loading MindSpore makes the processor round subnormal numbers to zero, which NumPy then reports.
warnings.filterwarnings("ignore", "The value of the smallest subnormal", UserWarning)

__all__ = ["MSContext", "Tensor", "ms", "multiplies_in_fp16", "nn", "ops"]


def multiplies_in_fp16(precision: str) -> bool:
    """Whether matrix products round to fp16 on the device in use. The first Ascend 910 does that to fp32 too."""
    on_ascend = ms.get_context("device_target") == "Ascend"
    return precision == "fp16" or (on_ascend and MSContext.get_instance().get_ascend_soc_version() == "ascend910")
