"""Installing: from a wheel, from a git URL, and editable. Dependencies come from the running environment."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT
from packaging.requirements import Requirement

OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
# Prints a kernel's result, and whether it was loaded from the disk.
KERNEL = """
import numpy
from {}.ops.cpu.blocks import _random_below as kernel
print(kernel(1000, numpy.uint64(1), 2), sum(kernel.stats.cache_hits.values()))
"""


def call(*command, cwd, **variables):
    inherited = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "NUMBA_CACHE_DIR")}
    environment = inherited | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pip(verb, *arguments, cwd):
    call(sys.executable, "-m", "pip", verb, *OFFLINE, *arguments, cwd=cwd)


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


def test_the_wheel_is_whole_and_trains_from_a_folder_that_cannot_be_written(checkout, tmp_path):
    sources = {path.relative_to(checkout / "src").as_posix() for path in (checkout / "src").rglob("*.*")}
    pip("wheel", checkout, cwd=tmp_path)
    (wheel,) = tmp_path.glob("mindgcn-*.whl")
    packed = {
        name.removeprefix("mindgcn/") for name in zipfile.ZipFile(wheel).namelist() if name.startswith("mindgcn/")
    }
    assert packed == sources and {".html", ".css", ".js"} <= {Path(name).suffix for name in packed}

    site, cache = tmp_path / "site", tmp_path / "cache"
    pip("install", "--no-compile", "--target", site, wheel, cwd=tmp_path)
    shutil.rmtree(checkout)
    for package in site.rglob("__init__.py"):
        package.with_name("__pycache__").touch()  # a file in the folder's place stops root too
    places = {"cwd": tmp_path, "PYTHONPATH": site, "XDG_CACHE_HOME": cache, "HOME": cache}
    flags = ["--dataset=karate", "--preset=paper", "--epochs=20", "--save_TSNE=False", "--report=False"]
    assert "Test set results" in call(site / "bin" / "mindgcn", "train", *flags, **places)
    assert (tmp_path / "train" / "latest" / "gcn.ckpt").is_file()
    assert list(cache.rglob("*_renumber*.nbc"))
    assert call(sys.executable, "-c", KERNEL.format("mindgcn"), **places).split()[1] == "1"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_url_installs_the_command(checkout, tmp_path):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    shutil.copy(ROOT / ".gitignore", checkout)
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
        call("git", *words, cwd=checkout)
    site = tmp_path / "site"
    pip("install", "--no-compile", "--target", site, f"git+{checkout.as_uri()}", cwd=tmp_path)
    assert "--data_url" in call(site / "bin" / "mindgcn", "train", "--help", cwd=tmp_path, PYTHONPATH=site)


def test_one_checkout_serves_as_src_and_as_mindgcn(checkout, tmp_path):
    pip("install", "--ignore-installed", "--prefix", tmp_path / "prefix", "--editable", checkout, cwd=tmp_path)
    (link,) = (tmp_path / "prefix").rglob("*.pth")
    as_src = {"code": KERNEL.format("src"), "cwd": checkout}
    as_mindgcn = {
        "code": f"import site; site.addsitedir({str(link.parent)!r}){KERNEL.format('mindgcn')}",
        "cwd": tmp_path,
    }
    runs = [call(sys.executable, "-c", way["code"], cwd=way["cwd"]).split() for way in (as_src, as_mindgcn) * 2]
    assert len({value for value, _ in runs}) == 1
    assert [hits for _, hits in runs] == ["0", "0", "1", "1"]
    assert len(list(checkout.rglob("*_random_below*.nbi"))) == 2


def declared():
    block = re.search(r"^dependencies = \[(.*?)^\]", (ROOT / "pyproject.toml").read_text(), re.M | re.S)[1]
    return re.findall(r'"(.+?)"', block)


def test_modelarts_installs_every_dependency_except_mindspore_and_takes_wheels():
    listed = [line for line in (ROOT / "pip-requirements.txt").read_text().splitlines() if not line.startswith("#")]
    assert listed == ["--prefer-binary", *(line for line in declared() if not line.startswith("mindspore"))]


@pytest.mark.parametrize(
    ("system", "machine", "newest"),
    [("darwin", "x86_64", "0.62.1"), ("darwin", "arm64", "0.68.1"), ("linux", "x86_64", "0.68.1")],
)
def test_an_intel_mac_gets_the_last_numba_with_a_wheel_for_it(system, machine, newest):
    host, allowed = {"sys_platform": system, "platform_machine": machine}, ["0.62.1", "0.63.0", "0.68.1"]
    for needed in map(Requirement, declared()):
        if needed.name == "numba" and (not needed.marker or needed.marker.evaluate(host)):
            allowed = list(needed.specifier.filter(allowed))
    assert allowed[-1] == newest
