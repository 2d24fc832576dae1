import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from src.system.postponing import postponed

HEAVY = ("heavy", "heavy.part")


@pytest.fixture
def write_library(tmp_path, monkeypatch):
    (tmp_path / "heavy").mkdir()
    (tmp_path / "heavy" / "__init__.py").write_text("SIZE = 3")
    (tmp_path / "heavy" / "part.py").write_text("def double(number): return 2 * number")
    monkeypatch.syspath_prepend(tmp_path)
    yield (tmp_path / "library.py").write_text
    for name in ("library", *HEAVY):
        sys.modules.pop(name, None)


def test_a_postponed_module_loads_when_it_is_first_used(write_library):
    write_library("import heavy\nfrom heavy import part\nfrom heavy.part import double")
    with postponed(HEAVY):
        library = import_module("library")
    assert not set(HEAVY) & set(sys.modules)
    assert (library.heavy.SIZE, library.double(4), library.part.double(5)) == (3, 8, 10)
    assert sys.modules["heavy"].__file__.endswith("__init__.py")


def test_a_function_that_is_called_during_the_import_is_the_real_one(write_library):
    write_library("from heavy.part import double\nEIGHT = double(4)\nfrom heavy import SIZE")
    with postponed(HEAVY):
        library = import_module("library")
    assert (library.EIGHT, library.SIZE) == (8, 3)


def test_a_module_that_is_loaded_already_stays(write_library):
    heavy = import_module("heavy")
    with postponed(HEAVY):
        assert import_module("heavy") is heavy
    assert sys.modules["heavy"] is heavy


@pytest.mark.parametrize("is_command", [True, False])
def test_only_the_command_line_postpones_parts_of_mindspore(is_command):
    program = f"""
import sys
from src.system import process
if {is_command}:
    process.take_over()
from src.framework import ms
print("mindspore.dataset" in sys.modules, ms.dataset.NumpySlicesDataset([1, 2, 3]).get_dataset_size())
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{not is_command} 3\n", "")
