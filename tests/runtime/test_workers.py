"""Real workers under msrun, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from conftest import ROOT

from src import fit, load_model
from src.cli import main
from src.config import ConfigGCN
from src.errors import MindGCNError
from src.runtime import msrun
from src.runtime.workers import Team

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="msrun needs Linux")

NO_PICTURES = {"preset": "paper", "save_TSNE": False, "report": False}
PATIENCE = 300  # seconds; only a hang takes this long


@pytest.fixture
def start(tmp_path):
    """Starts the real script with two workers."""
    jobs = []

    def start(data, **settings):
        flags = [f"--{name}={value}" for name, value in (NO_PICTURES | settings).items()]
        command = ["bash", ROOT / "scripts" / "run_distribute_train.sh", "2", data, *flags]
        environment = os.environ | {"PYTHON": sys.executable}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        jobs.append(psutil.Popen(command, cwd=tmp_path, env=environment, **pipes))
        return jobs[-1]

    yield start
    for job in jobs:
        if job.poll() is None:
            job.kill()


def finished(job, status=0):
    output, errors = job.communicate(timeout=PATIENCE)
    assert job.returncode == status, output + errors
    assert "[INFO]" not in output and "[WARNING]" not in output
    return output, errors


def wait_for(path, job):
    for _ in range(PATIENCE * 20):
        if path.exists() or job.poll() is not None:
            break
        time.sleep(0.05)
    assert path.exists(), job.communicate(timeout=1)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_two_workers_equal_one_with_twice_the_batch(start, tmp_path):
    # 21 nodes in steps of 10 leave a last step in which the second worker has none.
    settings = {
        "dropout": 0,
        "fanout": 0,
        "epochs": 8,
        "early_stopping": 0,
        "bias": True,
        "train_nodes_num": 21,
        "runs": 2,
    }
    job = start("digits", batch_size=5, **settings)
    alone = fit("digits", batch_size=10, **settings, **NO_PICTURES)
    output, errors = finished(job)

    together = load_model(tmp_path / "train" / "1")
    for name, weight in alone.model.weights.items():
        np.testing.assert_allclose(together.weights[name], weight, atol=1e-5)
    metrics = json.loads((tmp_path / "train" / "1" / "metrics.json").read_text())
    assert [run["test_loss"] for run in metrics["runs"]] == pytest.approx(
        [run["test_loss"] for run in alone.metrics["runs"]], abs=1e-4
    )
    assert "available to the 2 workers on this host" in output
    assert errors == "" and output == (tmp_path / "train" / "1" / "log").read_text()
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["1", "latest"]


def test_a_killed_worker_stops_all_and_resume_finishes_amazon_photo(start, real_data, tmp_path):
    photo = real_data / "npz" / "amazon_photo.npz"
    settings = {
        "hidden1": 64,
        "skip": True,
        "row_normalize": False,
        "weight_decay": 0,
        "input_dropout": 0,
        "epochs": 30,
        "early_stopping": 0,
    }
    job = start(photo, **settings)
    wait_for(tmp_path / "train" / "1" / "resume.ckpt", job)
    processes = job.children(recursive=True)
    listening = [each for process in processes for each in process.net_connections() if each.status == "LISTEN"]
    (victim,) = [process for process in processes if process.environ().get("RANK_ID") == "1"]
    victim.kill()
    _, errors = finished(job, status=1)
    assert "SIGKILL" in errors and "--resume" in errors and errors.count("\n") == 1
    assert len(processes) == 4 and not any(map(is_alive, processes))  # msrun, its scheduler and two workers
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}

    output, _ = finished(start(photo, resume=True))
    assert "Resuming seed" in output and "Epoch: 0001" not in output
    metrics = json.loads((tmp_path / "train" / "1" / "metrics.json").read_text())
    assert metrics["epochs_run"] == 30 and metrics["test_accuracy"] >= 0.92


STOPPED, REFUSED = "Stopped. To continue, add --resume\n", "Error: The disk is full.\n[INFO] DISTRIBUTED(7) Start\n"
LOST_PEER = 'Traceback (most recent call last):\n  File "x"\nRuntimeError: Launch kernel failed\n'


@pytest.mark.parametrize(
    ("code", "logs", "kind", "cause"),
    [
        (1, [LOST_PEER, REFUSED], MindGCNError, "^Worker 1: The disk is full.$"),
        (1, ["", LOST_PEER], MindGCNError, "(?s)^Worker 1: Traceback.*Launch kernel failed$"),
        (-signal.SIGKILL, [LOST_PEER, ""], MindGCNError, "ended by SIGKILL"),
        (130, [STOPPED, LOST_PEER], KeyboardInterrupt, "^To continue, add --resume$"),
    ],
)
def test_the_first_cause_is_the_one_told(tmp_path, code, logs, kind, cause):
    (tmp_path / "msrun").write_text(f"[ERROR] Worker process 7 exit with exception. Error code: {code}.\n")
    for rank, text in enumerate(logs):
        (tmp_path / str(rank)).write_text(f"Epoch: 0001\n{text}")
    with pytest.raises(kind, match=cause):
        msrun._raise_cause(tmp_path / "msrun", {rank: tmp_path / str(rank) for rank in (0, 1)})


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--worker_num 1", "2 or more"),
        ("--worker_num 4 --local_worker_num 3", "do not divide"),
        ("--worker_num 4 --local_worker_num 2", "--node_rank"),
        ("--worker_num 2 --node_rank 1", "from 0 to 0"),
        ("--worker_num 2 --master_port 80", "from 1024"),
        ("--worker_num 2 --epochs 0", "epochs cannot be"),
        ("--worker_num 2 --master_port {taken}", "Cannot listen on 127.0.0.1"),
    ],
)
def test_a_job_that_cannot_start_is_refused_at_once(capsys, flags, cause):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert main(["distribute", "--dataset", "karate", *flags.format(taken=server.getsockname()[1]).split()]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("settings", [{"batch_size": 0}, {"batch_size": 8, "norm": "batch"}])
def test_settings_that_take_the_whole_graph_are_refused(settings):
    Team().check(ConfigGCN(**settings))
    with pytest.raises(MindGCNError, match="whole graph"):
        Team(0, 2).check(ConfigGCN(**settings))
