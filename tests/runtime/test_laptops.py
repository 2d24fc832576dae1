"""Training and using a model where MindSpore has no custom operators, as on macOS and Windows."""

import json
import os
import subprocess
import sys

import numpy as np
from conftest import ROOT

from src import load_model

SESSION = """
import platform, sys
import numpy, pytest
import src
from src.cli import main
from src.framework import ops

platform.system = lambda: "Darwin"  # after MindSpore has loaded its libraries for the real system
with pytest.raises(Exception, match="only supported on Linux"):
    ops.Custom(abs, (1,), None, "pyfunc")
for line in sys.argv[1:]:
    assert main(line.split()) == int("compiled" in line), line
numpy.save("probabilities.npy", src.load_model("batched").predict_proba("karate"))
"""
TRAIN = "train --dataset karate --preset paper --save_TSNE False --report False --epochs 60"
COMMANDS = [
    f"{TRAIN} --output_dir whole",
    f"{TRAIN} --output_dir batched --batch_size 8 --norm layer --skip True --bias True --node_dropout 0.1",
    "predict --model whole --dataset karate --explain 1 --picture why.png",
    "export --model whole --output gcn.onnx",
    f"{TRAIN} --output_dir refused --aggregation compiled",
]


def test_a_model_is_trained_and_used_without_custom_operators(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", SESSION, *COMMANDS]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "portable aggregation" in result.stdout and "On macOS, use --aggregation auto" in result.stderr
    for run in ("whole", "batched"):
        assert json.loads((tmp_path / run / "metrics.json").read_text())["test_accuracy"] > 0.8
    with_kernels = load_model(tmp_path / "batched").predict_proba("karate")
    np.testing.assert_allclose(np.load(tmp_path / "probabilities.npy"), with_kernels, atol=1e-5)
