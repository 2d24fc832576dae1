"""The steps that Ascend and GPU would run hold only operators that MindSpore's own docstrings list for both."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

from src.framework import ops

# Run in a process of its own, since MindSpore reads the variables that make it save its graphs only once.
COMPILE_STEPS = """
from dataclasses import replace
import numpy as np
from src.config import ConfigGCN
from src.dataset import Dataset
from src.formats import load
from src.runtime.device import use_device
from src.splitting import choose_split
from src.training.trainer import Trainer

use_device("CPU")
single = load("karate")
multi = replace(single, labels=np.eye(2, dtype=bool)[single.labels])
shared = dict(layers=1, head=True, bias=True, skip=True, learn_self_loop=True, node_dropout=0.1)
whole = shared | dict(norm="batch", hops=2, consistency=1.0, samples=1, optimizer="sgd")
batched = shared | dict(norm="layer", batch_size=8, decay_layers="all")
for backend, precision, graph, options in [
    *((backend, precision, single, {}) for backend in ("dense", "portable") for precision in ("fp16", "fp32")),
    ("dense", "fp16", single, whole),
    ("portable", "fp32", multi, batched),
]:
    config = ConfigGCN(aggregation=backend, precision=precision, **options)
    trainer = Trainer(Dataset.of(graph, choose_split(graph), config))
    trainer.start(0)
    trainer.epoch(0, 1)
"""

# The compiler's own nodes for tuples, branches and the order of side effects.
PLUMBING = {"Load", "MakeTuple", "make_list", "Switch", "TensorMove", "TupleGetItem", "UpdateState"}
# Where one operand is a Python number, the compiler picks an undocumented twin of the operator that was written.
WITH_A_NUMBER = {
    "AddScalar": "Add",
    "SubScalar": "Sub",
    "Muls": "Mul",
    "Divs": "Div",
    "EqScalar": "Equal",
    "LessScalar": "Less",
    "GtScalar": "Greater",
    "GreaterEqualScalar": "GreaterEqual",
    "RemainderTensorScalar": "FloorMod",
}
ALIASES = {"Relu": "ReLU", "SumExt": "ReduceSum", "ReduceAll": "all", "GatherD": "gather_elements"}


def platforms(name):
    """By the operator's docstring, or the one that it refers to. A gradient's are those of its forward operator."""
    for module in (ops, ops.auto_generate):
        text = getattr(getattr(module, name, None), "__doc__", None) or ""
        if listed := re.search(r"Supported Platforms:\s*(.*)", text):
            return set(re.findall(r"``(\w+)``", listed[1]))
        if (other := re.search(r"Refer to :func:`mindspore\.ops\.(\w+)`", text)) and (found := platforms(other[1])):
            return found
    other = (WITH_A_NUMBER | ALIASES).get(name) or re.sub("(Grad|Backward)$", "", name)
    return platforms(other) if other != name else set()


@pytest.fixture(scope="module")
def compiled_steps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    saving = {"MS_DEV_SAVE_GRAPHS": "1", "MS_DEV_SAVE_GRAPHS_PATH": str(folder), "MS_DEV_DUMP_IR_PASSES": "validate"}
    environment = os.environ | saving | {"PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", COMPILE_STEPS], cwd=folder, env=environment, check=True)
    return [path.read_text() for path in Path(folder).rglob("*_validate_*.ir")]


def test_every_operator_is_listed_for_ascend_and_gpu(compiled_steps):
    used = {name for step in compiled_steps for name in re.findall(r"^ +%\d+\S* = (?:PrimFunc_)?(\w+)", step, re.M)}
    assert len(compiled_steps) >= 6
    assert {"MatMul", "Gather", "UnsortedSegmentSum", "Adam", "ApplyMomentum", "IsFinite", "Log1p"} <= used
    listed = {name: platforms(name) for name in used - PLUMBING - {"call"}}
    assert {name: devices for name, devices in listed.items() if not {"Ascend", "GPU"} <= devices} == {}
    assert not any("pyfunc" in step for step in compiled_steps)


@pytest.mark.parametrize("name", ["IndexSelect", "SparseTensorDenseMatmul", "Bernoulli", "NoSuchOperator"])
def test_the_list_leaves_out_what_a_device_lacks(name):
    assert not {"Ascend", "GPU"} <= platforms(name)
