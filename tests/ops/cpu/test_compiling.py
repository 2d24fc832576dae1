"""The kernels' cache on disk."""

import os
import shutil
import subprocess
import sys

import numba
import pytest
from conftest import ROOT
from numba.core import caching

from src.ops.cpu import compiling

RUN = "from kernels.caller import twice; print(twice(), sum(twice.stats.cache_hits.values()))"


def test_a_stored_kernel_is_reused_until_one_that_it_calls_changes(tmp_path):
    folder, head = tmp_path / "kernels", "from .compiling import kernel\n"
    folder.mkdir()
    shutil.copy(compiling.__file__, folder)
    (folder / "elsewhere").mkdir()
    (folder / "caller.py").write_text(
        f"{head}from .elsewhere.callee import value\n@kernel\ndef twice(): return 2 * value()\n"
    )
    outputs = []
    for value in (1, 1, 21):
        (folder / "elsewhere/callee.py").write_text(
            f"from ..compiling import kernel\n@kernel\ndef value(): return {value}\n"
        )
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        outputs.append(subprocess.check_output([sys.executable, "-c", RUN], env=environment, text=True).split())
    assert outputs == [["2", "0"], ["2", "1"], ["42", "0"]]


def test_a_numba_without_the_private_names_still_gives_a_kernel(monkeypatch):
    def answer():
        return 42

    monkeypatch.delattr(caching.Cache, "_load_overload")
    monkeypatch.setattr(caching.Cache, "load_overload", lambda *_: None)
    assert compiling.kernel(answer)() == 42


def tripled(number):
    """The result of a kernel that is new to this process, and whether it came from the disk."""

    def triple(value):
        return 3 * value

    compiled = compiling.kernel(triple)
    return compiled(number), bool(compiled.stats.cache_hits)


DAMAGES = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "zeros": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:-99] + bytes([content[-99] ^ 1]) + content[-98:],
}


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_replaced(tmp_path, monkeypatch, suffix, damage):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    tripled(2)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert [tripled(2), tripled(2)] == [(6, False), (6, True)]


def test_a_file_that_holds_another_signature_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    tripled(2), tripled(0.5)
    shutil.copy(*sorted(tmp_path.rglob("*.nbc")))
    assert [tripled(0.5), tripled(0.5)] == [(1.5, False), (1.5, True)]


FIT = """
from src import fit
run = fit("digits", preset="paper", epochs=5, norm="layer", hidden1=100, save_TSNE=False)
print(run.metrics["runs"][0]["weights_crc32"])
"""


def test_the_run_that_compiles_the_kernels_gives_the_same_weights_as_later_ones(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": str(tmp_path)}
    first, later = (int(subprocess.check_output([sys.executable, "-c", FIT], env=environment)) for _ in range(2))
    assert list(tmp_path.rglob("*.nbc"))
    assert first == later
