"""The shell scripts, and the environment that they make."""

import os
import re
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest
from conftest import ROOT


def script(line, cwd, python=sys.executable, status=0, root=ROOT, **variables):
    name, *words = line.split()
    environment = os.environ | {"PYTHON": str(python)} | variables
    command = ["bash", root / "scripts" / name, *words]
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def test_convert_train_and_evaluate_as_in_the_model_zoo(real_data, tmp_path):
    (tmp_path / "raw").symlink_to(real_data / "planetoid")
    script("run_process_data.sh ./raw citeseer", tmp_path)
    flags = "--preset paper --epochs 20 --save_TSNE False --report False --train_with_eval True"
    trained = script(f"run_train.sh citeseer {flags}", tmp_path, MINDGCN_MIRROR=str(tmp_path / "nowhere"))
    scored = script("run_eval.sh ./data_mr citeseer train/latest/gcn.ckpt", tmp_path)
    scores = [re.search(r"Test set results: (.*) time", result.stdout)[1] for result in (trained, scored)]
    assert scores[0] == scores[1] and "3,327 nodes" in trained.stdout
    assert trained.stderr == scored.stderr == ""
    assert {path.name for path in tmp_path.iterdir()} == {"raw", "data_mr", "train"}


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("run_train.sh", "train --dataset digits"),
        ("run_train.sh --epochs 3", "train --dataset digits --epochs 3"),
        ("run_train.sh cora --epochs 3", "train --dataset cora --epochs 3"),
        ("run_train.sh graphs/a.npz", "train --data_dir graphs/a.npz"),
        ("run_train.sh ./data citeseer 4", "train --data_dir ./data --dataset citeseer --device_id 4"),
        ("run_train.sh citeseer --data_dir=x", "train --dataset citeseer --data_dir=x"),
        ("run_train.sh --edges e.csv --label y", "train --edges e.csv --label y"),
        ("run_process_data.sh pubmed", "convert --dataset pubmed"),
        ("run_process_data.sh ./data cora", "convert --data_dir ./data --dataset cora --output data_mr/cora"),
        ("run_eval.sh", "evaluate --dataset digits"),
        ("run_eval.sh cora train/3", "evaluate --dataset cora --model train/3"),
        ("run_eval.sh ./data cora", "evaluate --data_dir ./data --dataset cora"),
        ("run_eval.sh ./data cora ckpts/gcn.ckpt", "evaluate --data_dir ./data --dataset cora --model ckpts"),
        ("run_distribute_train.sh 8 big.npz --runs 2", "distribute --worker_num 8 --data_dir big.npz --runs 2"),
    ],
)
def test_what_the_arguments_mean(tmp_path, line, command):
    echo = tmp_path / "python"  # names itself as the ready Python, then prints the words meant for mindgcn
    echo.write_text('#!/bin/bash\nif [[ $1 == -c ]]; then echo "${@:4}"; else echo "$0"; fi\n')
    echo.chmod(0o755)
    assert script(line, tmp_path, echo).stdout == command + "\n"


@pytest.mark.parametrize("line", ["run_train.sh a b c d", "run_distribute_train.sh cora"])
def test_wrong_arguments_get_the_usage(tmp_path, line):
    assert "Usage: bash scripts/" in script(line, tmp_path, status=2).stderr


def write_wheel(folder, name, version):
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", f"version = {version!r}")
        about = f"{name}-{version}.dist-info"
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")


def test_what_is_missing_goes_into_a_venv_and_the_installed_mindspore_stays(tmp_path):
    root, wheels, base = tmp_path / "a checkout", tmp_path / "wheels", tmp_path / "base"
    shutil.copytree(ROOT / "scripts", root / "scripts", ignore=shutil.ignore_patterns("data*", "train"))
    (root / "pyproject.toml").write_text('[project]\ndependencies = ["mindspore>=2.7.1", "lacking>=1"]\n')
    (root / "src").mkdir()
    (root / "src" / "cli.py").write_text("import lacking, mindspore\ndef main(*_): print(mindspore.version)")
    wheels.mkdir()
    write_wheel(wheels, "mindspore", "2.10.0")
    write_wheel(wheels, "lacking", "1.0")
    (wheels / "lacking-2.0.tar.gz").touch()  # a newer release that has no wheel for this system, and cannot be built
    venv.create(base, symlinks=True)
    (site,) = base.glob("lib/*/site-packages")
    (site / "mindspore").mkdir()
    (site / "mindspore" / "__init__.py").write_text("version = 'matched to the driver'")
    (site / "packaging").symlink_to(pytest.importorskip("packaging").__path__[0])

    def train():
        offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels), "PYTHONPATH": ""}
        return script("run_train.sh", tmp_path, base / "bin" / "python", root=root, **offline)

    first, second = train(), train()
    assert first.stdout == second.stdout == "matched to the driver\n"
    assert "Installing" in first.stderr and second.stderr == ""
    assert {path.name for path in site.iterdir()} == {"mindspore", "packaging"}
    shutil.copy(ROOT / "main.py", root)
    assert subprocess.check_output([base / "bin" / "python", root / "main.py"], text=True) == first.stdout
