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
from src import fit, load

single = load("karate")
multi = replace(single, labels=np.eye(2, dtype=bool)[single.labels])
shared = dict(layers=1, head=True, bias=True, skip=True, learn_self_loop=True, node_dropout=0.1)
whole = shared | dict(norm="batch", hops=2, consistency=1.0, samples=1, optimizer="sgd", activation="gelu")
batched = shared | dict(norm="layer", batch_size=8, decay_layers="all", activation="elu")
for backend, precision, graph, options in [
    ("dense", "fp16", single, {}),
    ("dense", "fp32", single, {"activation": "tanh"}),
    ("portable", "fp16", single, {"activation": "silu"}),
    ("portable", "fp32", single, {"activation": "leaky_relu"}),
    ("dense", "fp16", single, whole),
    ("portable", "fp32", multi, batched),
    ("portable", "fp16", load("karate", task="links"), {"layers": 1}),
    ("compiled", "fp32", single, {}),
]:
    fit(graph, preset="paper", epochs=1, device_target="CPU", aggregation=backend, precision=precision, **options)
"""

# Their docstrings list both devices, but Custom is how a CPU kernel enters a step, and RightShift runs on Ascend's
# auxiliary CPU.
ON_A_CPU = {"Custom", "RightShift"}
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
    paths = sorted(Path(folder).rglob("*_validate_*.ir"), key=lambda path: path.stat().st_mtime_ns)
    return [path.read_text() for path in paths]


def operators(steps):
    return {name for step in steps for name in re.findall(r"^ +%\d+\S* = (?:PrimFunc_)?(\w+)", step, re.M)}


def unfit_for_a_card(steps):
    used = operators(steps) - PLUMBING - {"call"}
    return {name for name in used if name in ON_A_CPU or not {"Ascend", "GPU"} <= platforms(name)}


def test_every_operator_runs_on_ascend_and_gpu(compiled_steps):
    steps = compiled_steps[:-1]
    assert len(steps) >= 6
    assert {"MatMul", "Gather", "UnsortedSegmentSum", "Adam", "ApplyMomentum", "IsFinite", "Log1p"} <= operators(steps)
    assert unfit_for_a_card(steps) == set()


def test_a_cpu_kernel_in_a_step_is_caught(compiled_steps):
    assert unfit_for_a_card(compiled_steps[-1:]) == {"Custom"}


@pytest.mark.parametrize("name", ["IndexSelect", "SparseTensorDenseMatmul", "Bernoulli", "NoSuchOperator"])
def test_the_list_leaves_out_what_a_device_lacks(name):
    assert not {"Ascend", "GPU"} <= platforms(name)
