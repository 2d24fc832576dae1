"""The examples in docs/using-a-model.md and docs/python.md."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from small_models import random_model

import src
from src.cli import main


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """Runs a page's commands, then its Python, and returns the names that the Python defined."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "mindgcn", src)
    monkeypatch.syspath_prepend(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")

    def run(page):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        for command in re.findall(r"```bash\n(.*?)```", text, re.DOTALL):
            assert main(shlex.split(command)[1:]) == 0
        module = page.removesuffix(".md").replace("-", "_") + "_examples"  # a file, since jit reads the source
        Path(f"{module}.py").write_text("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)))
        return __import__(module)

    return run


def test_using_a_model(examples):
    graph = src.load(edges="examples/friends.csv", nodes="examples/people.csv", label="segment")
    model = random_model(graph)
    model.save("train/latest")
    names = examples("using-a-model.md")
    np.testing.assert_allclose(names.by_onnx, model.predict_proba(graph), atol=2e-5)
    np.testing.assert_allclose(names.by_mindspore, model.predict_proba(graph), atol=2e-5)
    assert all(Path(name).exists() for name in ("segments.csv", "explanation_0001.png", "segments_inputs.npz"))


def test_python(examples):
    names = examples("python.md")
    assert names.run.test_accuracy > 0.7
    assert names.hidden.shape == (34, 8)
