"""Running a command on several workers under MindSpore's msrun, as if it were one process in the foreground.

Left to itself, msrun prints every worker's lines among its own, ends a failed job minutes later with a traceback of
its own, reports Ctrl-C as success, and leaves the workers running when it is terminated.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import psutil

from ..errors import MindGCNError
from ..system import interrupts
from ..system.process import thread_limits
from ..system.progress import log
from . import ranks

LOOPBACK = "127.0.0.1"
SECONDS_TO_STOP = 20  # that the first worker gets, after Ctrl-C, to reach the end of a step
WORKER_FAILED = re.compile(r"Worker process \d+ exit with exception\.(?: Error code: (-?\d+))?")
MINDSPORE_LINE = re.compile(r"\[INFO\] DISTRIBUTED\(.*")  # written on exit, whatever GLOG_v says
VERDICTS = ("Error: ", "Stopped.", "Traceback ")  # how a command's last words begin


@dataclass(frozen=True)
class Cluster:
    """msrun's flags of the same names."""

    worker_num: int
    local_worker_num: int
    node_rank: int = 0
    master_addr: str = LOOPBACK
    master_port: int | None = None
    cluster_time_out: int = 600


def run_workers(cluster: Cluster, words: list[str]) -> None:
    """Run `mindgcn *words` on each of this host's workers. Logs the first one's lines, and raises any one's error."""
    first = cluster.node_rank * cluster.local_worker_num
    with tempfile.TemporaryDirectory(prefix="mindgcn-workers-") as scratch, interrupts.deferred():
        logs = {rank: Path(scratch, f"worker_{rank}.log") for rank in range(first, first + cluster.local_worker_num)}
        own_log = Path(scratch, "msrun.log")
        msrun = _start(cluster, words, own_log)
        try:
            _follow(msrun, own_log, logs[first], first)
        finally:
            _kill_all(msrun)
        if msrun.returncode:
            _raise_cause(own_log, logs)


def _start(cluster: Cluster, words: list[str], own_log: Path) -> subprocess.Popen:
    flags = vars(cluster) | {"master_port": _port(cluster), "log_dir": own_log.parent}
    flags |= {"join": True, "tail_worker_log": cluster.worker_num}  # no worker has that rank, so none is tailed
    # msrun takes its interpreter from PATH, by one of two names.
    folder = Path(sys.executable).parent
    python = "python" if (folder / "python").exists() else "python3"
    package = __package__.partition(".")[0]
    verbosity = os.environ.get("GLOG_v", "4")  # noqa: SIM112
    entry = (
        f"import os, sys; sys.path[0] = {sys.path[0]!r}; os.environ['GLOG_v'] = {verbosity!r}; "
        f"from {package}.cli import main; sys.exit(main())"
    )
    environment = os.environ | thread_limits(cluster.local_worker_num)
    environment |= {
        "PATH": os.pathsep.join([str(folder), *os.get_exec_path()]),
        "PYTHONUNBUFFERED": "1",
        "GLOG_v": "3",  # for msrun alone, which logs a worker's failure as an error
        ranks.LAUNCHER: str(os.getpid()),
    }
    command = [sys.executable, "-c", "from mindspore.parallel.cluster.run import main; main()"]
    command += [*(f"--{name}={value}" for name, value in flags.items()), python, "-c", entry, *words]
    with own_log.open("wb") as output:
        return subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,  # out of the reach of Ctrl-C
            preexec_fn=ranks.die_with_parent,
        )


def _port(cluster: Cluster) -> int | None:
    """Host 0 tries the address first: if the scheduler cannot listen, the workers wait out their whole time limit."""
    if cluster.node_rank > 0:
        return cluster.master_port
    address = cluster.master_addr, cluster.master_port or 0
    try:
        with socket.create_server(address, family=socket.getaddrinfo(*address)[0][0]) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise MindGCNError(
            "Cannot listen on {}, port {}: {}. Check --master_addr and --master_port.".format(*address, error.strerror)
        ) from error


def _follow(msrun: subprocess.Popen, own_log: Path, first_log: Path, first: int) -> None:
    """Pass on the first worker's lines until the job ends, a worker fails, or Ctrl-C has had its time."""
    first_log.touch()
    deadline, ended, unfinished, in_verdict = None, False, b"", False
    with first_log.open("rb") as output:
        while not ended:
            time.sleep(0.1)
            if interrupts.pending() and deadline is None:
                deadline = time.monotonic() + (SECONDS_TO_STOP if _ask_to_stop(msrun, first) else 0)
            overdue = deadline is not None and time.monotonic() >= deadline
            ended = msrun.poll() is not None or bool(WORKER_FAILED.search(_text(own_log))) or overdue
            *lines, unfinished = (unfinished + output.read()).split(b"\n")
            for line in (line.decode(errors="replace") for line in lines):
                in_verdict = in_verdict or line.startswith(VERDICTS)
                if not (in_verdict or MINDSPORE_LINE.match(line)):
                    log.info("%s", line)


def _ask_to_stop(msrun: subprocess.Popen, rank: int) -> bool:
    with suppress(psutil.Error):
        for child in psutil.Process(msrun.pid).children():
            if {"MS_ROLE": "MS_WORKER", "RANK_ID": str(rank)}.items() <= child.environ().items():
                child.send_signal(signal.SIGTERM)
                return True
    return False


def _kill_all(msrun: subprocess.Popen) -> None:
    if msrun.poll() is not None:
        return
    children = psutil.Process(msrun.pid).children(recursive=True)
    for process in children:
        with suppress(psutil.Error):
            process.kill()
    with suppress(subprocess.TimeoutExpired):
        msrun.wait(5)  # it collects its children, then ends
    msrun.kill()
    msrun.wait()


def _raise_cause(own_log: Path, logs: dict[int, Path]) -> NoReturn:
    """The first cause, rather than what the other workers made of losing one."""
    verdicts = {rank: _verdict(path) for rank, path in logs.items()}
    for verdict in verdicts.values():
        if verdict.startswith("Stopped."):
            raise KeyboardInterrupt(verdict.removeprefix("Stopped.").strip())
    interrupts.check()
    failure = WORKER_FAILED.search(_text(own_log))
    if failure and (code := int(failure[1] or 0)) < 0:
        way_out = "If memory ran out, lower --batch_size. To continue, repeat the command with --resume."
        raise MindGCNError(f"A worker was ended by {signal.Signals(-code).name}, so all have stopped. {way_out}")
    for rank, verdict in sorted(verdicts.items(), key=lambda item: not item[1].startswith("Error: ")):
        if verdict:
            raise MindGCNError(f"Worker {rank}: {verdict.removeprefix('Error: ')}")
    last_line = _text(own_log).strip().rpartition("\n")[2]
    raise MindGCNError(f"The job ended without a word from any worker. msrun says: {last_line}")


def _verdict(path: Path) -> str:
    found = re.search(f"^({'|'.join(map(re.escape, VERDICTS))}).*", _text(path), re.MULTILINE | re.DOTALL)
    return MINDSPORE_LINE.sub("", found[0]).strip() if found else ""


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.exists() else ""
