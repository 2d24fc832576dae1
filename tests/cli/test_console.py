"""What happens to a command's terminal does not cost its run."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from conftest import ROOT

TRAIN = f"{sys.executable} -m src train --dataset karate --preset paper --epochs 60 --save_TSNE False --report False"
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs bash, /dev/full and signals")


def shell(command, folder):
    words = ["bash", "-o", "pipefail", "-c", command]
    return subprocess.run(words, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)


@pytest.mark.parametrize("line", ["{} | head -1", "{} > /dev/full", "PYTHONIOENCODING=ascii {}"])
def test_the_run_finishes_whatever_becomes_of_its_output(line, tmp_path):
    done = shell(line.format(f"{TRAIN} --output_dir 结果"), tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "predictions in 结果" in (tmp_path / "结果" / "log").read_text(encoding="utf-8")


def test_a_result_that_cannot_be_printed_is_an_error(tmp_path):
    done = shell(f"{sys.executable} -m src inspect --dataset karate > /dev/full", tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: Cannot print the result")


@pytest.mark.parametrize("library", ["_multiarray_umath", "libmindspore", "libllvmlite"])
def test_ctrl_c_while_a_library_loads_gives_one_line(library, tmp_path):
    process = psutil.Popen(
        TRAIN.split(), cwd=tmp_path, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    while not any(library in mapped.path for mapped in process.memory_maps()):
        time.sleep(0.005)
    process.send_signal(signal.SIGINT)
    (line,) = process.communicate()[1].splitlines()
    assert line.startswith("Stopped.")
    assert process.returncode == 130
