"""MindSpore's real GPU and Ascend plugins, over drivers that do nothing.

They choose kernels and allocate as on a card, but every value comes back as zero, so nothing here checks a result.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

from src.framework import ms

SCRIPTS = Path(__file__).with_name("pretended")
SMALL_RUN = "train --dataset karate --preset paper --epochs 2"
NO_PICTURES = "--save_TSNE False --report False"
SEVERAL = "--edges examples/friends.csv --nodes examples/people.csv --label segment age spend"
COMMANDS = [
    f"{SMALL_RUN} --output_dir whole",
    f"{SMALL_RUN} --output_dir batched --batch_size 4 --aggregation portable --norm layer --skip True {NO_PICTURES}",
    f"train {SEVERAL} --preset paper --epochs 2 --output_dir several {NO_PICTURES}",
    f"{SMALL_RUN} --output_dir elu --activation elu {NO_PICTURES}",
    "predict --model whole --dataset karate --output whole.csv",
    "predict --model batched --dataset karate --output batched.csv",
    "predict --model whole --dataset karate --explain 1 --picture why.png",
    "export --model whole --output gcn.onnx",
    "export --model batched --output gcn.mindir",
]
DEEP = {"bias": True, "skip": True, "head": True, "learn_self_loop": True, "node_dropout": 0.1, "layers": 1}
ASCEND_STEPS = [
    {},
    {"several": True},
    DEEP | {"norm": "batch", "hops": 2, "consistency": 1.0, "samples": 1, "optimizer": "sgd", "precision": "fp32"},
    DEEP | {"norm": "layer", "batch_size": 8, "aggregation": "portable", "multi_label": True, "activation": "gelu"},
]
MEMORY_CASES = [
    {"nodes": 10_000, "degree": 40, "features": 64, "hidden1": 256, "layers": 3},  # the product goes in pieces
    {"nodes": 20_000, "degree": 10, "features": 64, "hidden1": 128, "layers": 3, "batch_size": 4096, "norm": "layer"},
    {"nodes": 5000, "degree": 10, "features": 100, "hidden1": 64, "precision": "fp32"},  # the dense backend
]


@pytest.fixture(scope="module")
def pretend():
    """Runs Python on a pretended card, with MindSpore's log of kernel choice on stderr."""
    tools = os.environ.get("MINDGCN_TEST_TOOLS")
    if not tools:
        pytest.skip("needs stand-ins for the drivers: set MINDGCN_TEST_TOOLS to the folder that holds pretend-card")
    if not (ms.__version__.startswith("2.10.") and list(Path(ms.__file__).parent.glob("lib/plugin/*_gpu.so*"))):
        pytest.skip("the stand-ins for the drivers fit only MindSpore 2.10 on x86 Linux")

    def run(card, *words, cwd, **variables):
        command = [sys.executable, Path(tools, "pretend-card").resolve(), card, sys.executable, *words]
        environment = os.environ | {"PYTHONPATH": str(ROOT), "MS_SUBMODULE_LOG_v": "{DEVICE:1}"} | variables
        result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + re.sub(r"(?m)^\[INFO.*\n", "", result.stderr)[-5000:]
        return result

    return run


def by_case(log):
    _, *parts = re.split(r"(?m)^CASE (.*)\n", log)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def cpu_kernels(log):
    return set(re.findall(r"kernel_select_cpu\.cc.*?(\w+)-op\d+", log))


def ascend_kernels(log):
    return set(re.findall(r"kernel_select_ascend\.cc.*GenerateKernelBuildInfo\] \S*?(\w+)-op\d+", log))


def test_every_command_runs_on_a_gpu_with_no_operator_on_cpu(pretend, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    result = pretend("GPU", SCRIPTS / "gpu_commands.py", *COMMANDS, "unfit", cwd=tmp_path)
    logs = by_case(result.stderr)
    assert cpu_kernels(logs["unfit"]) == {"Abs"}  # so the log does show one
    for command in COMMANDS:
        assert re.search(r"(?m)^ENDED 0$", logs[command]), re.findall(r"(?m)^Error.*", logs[command])
        assert cpu_kernels(logs[command]) == set(), command
    assert "Device: GPU 0, fp16, dense" in result.stdout and "Device: GPU 0, fp16, portable" in result.stdout
    assert "Device: CPU" not in result.stdout
    written = ["whole/report.html", "whole.csv", "batched.csv", "why.png", "gcn.onnx", "gcn.mindir"]
    assert [name for name in written if not (tmp_path / name).is_file()] == []
    assert list((tmp_path / "whole").glob("*.gif"))


def test_with_the_gpu_hidden_auto_takes_the_cpu_and_says_why(pretend, tmp_path):
    named = f"{SMALL_RUN} --device_target GPU"
    check = "doctor --aggregation dense --precision fp32"
    result = pretend("GPU", SCRIPTS / "gpu_commands.py", named, check, cwd=tmp_path, NOCARD="1")
    logs, why = by_case(result.stderr), "The driver shows no card. Check `nvidia-smi`"
    assert "ENDED 1" in logs[named] and why in logs[named] and not (tmp_path / "train").exists()
    assert "ENDED 0" in logs[check] and re.search(r"Device: +CPU 0", result.stdout) and why in result.stdout


def test_the_peak_on_a_gpu_is_within_half_as_much_again_of_the_estimate(pretend, tmp_path):
    result = pretend("GPU", SCRIPTS / "gpu_memory.py", *map(json.dumps, MEMORY_CASES), cwd=tmp_path)
    for case, line in zip(MEMORY_CASES, result.stdout.splitlines(), strict=True):
        for job, (estimate, peak) in json.loads(line).items():
            assert 1 / 1.5 <= peak / estimate <= 1.5, (job, case, estimate, peak)


def test_each_step_compiles_for_ascend_and_keeps_off_every_cpu(pretend, tmp_path):
    cases = [json.dumps(settings) for settings in ASCEND_STEPS]
    logs = by_case(pretend("Ascend", SCRIPTS / "ascend_steps.py", *cases, "unfit", cwd=tmp_path).stderr)
    assert cpu_kernels(logs["unfit"]) == {"Abs"} and ascend_kernels(logs["unfit"]) == {"RightShift"}
    for case in cases:
        assert "ENDED aclopCreateAttr is null" in logs[case], case  # the launch, which is as far as this driver goes
        assert ascend_kernels(logs[case]) >= {"MatMul", "ApplyMomentum" if "sgd" in case else "Adam"}, case
        assert "RightShift" not in ascend_kernels(logs[case]), case  # it runs on the card's slow auxiliary CPU
        assert cpu_kernels(logs[case]) == set(), case
