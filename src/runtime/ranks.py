"""This process's place in a job of several, as msrun or ModelArts describes it. Known before MindSpore loads."""

import atexit
import ctypes
import os
import signal
import socket
import sys
import threading
from contextlib import suppress

import psutil

from ..errors import MindGCNError
from ..system.process import thread_limits

LAUNCHER = "MINDGCN_LAUNCHER_PID"
LONGEST_HCCL_WAITS = {"HCCL_CONNECT_TIMEOUT": 7200, "HCCL_EXEC_TIMEOUT": 17340}  # the most that every 910 accepts

on_this_host = 1  # how many workers share its memory; they count themselves when they meet


def rank() -> int:
    return int(os.environ.get("RANK_ID") or 0) if size() > 1 else 0


def size() -> int:
    return int(os.environ.get("RANK_SIZE") or 1)


def card_number(kind: str) -> int:
    """msrun gives each worker its own DEVICE_ID, while all of them inherit the ASCEND_DEVICE_ID of the job."""
    names = ("ASCEND_DEVICE_ID", "DEVICE_ID") if kind == "Ascend" and not under_msrun() else ("DEVICE_ID",)
    name = next((name for name in names if os.environ.get(name)), None)
    if name and not os.environ[name].strip().isdecimal():
        raise MindGCNError(f"The variable {name} is {os.environ[name]!r}. Set it to one card's number, or unset it.")
    return int(os.environ[name]) if name else 0


def has_peers() -> bool:
    """Whether there are others, and a way to reach them."""
    return size() > 1 and (under_msrun() or bool(os.environ.get("RANK_TABLE_FILE")))


def under_msrun() -> bool:
    return bool(os.environ.get("MS_ROLE"))


def is_scheduler() -> bool:
    """msrun runs the command once more, in a process that only introduces the workers to each other."""
    return os.environ.get("MS_ROLE") == "MS_SCHED"


def check_system() -> None:
    if sys.platform != "linux":
        raise MindGCNError("MindSpore runs several workers on Linux only. Use `mindgcn train`, in one process.")


def prepare_worker() -> None:
    """Settle what libraries read once, when they load."""
    check_system()
    os.environ.update(thread_limits(max(1, size() // int(os.environ.get("MA_NUM_HOSTS") or 1))))
    # To the scheduler this is the silence after which a worker counts as dead. To a worker it is the longest wait in
    # a collective, which lasts as long as rank 0 chooses settings or scores a seed.
    os.environ.setdefault("MS_NODE_TIMEOUT", "20" if is_scheduler() else "86400")
    # On Ascend that wait is limited by HCCL, to 2 minutes for a new link and half an hour later on.
    for name, seconds in LONGEST_HCCL_WAITS.items():
        os.environ.setdefault(name, str(seconds))
    if under_msrun() and "DEVICE_ID" in os.environ:  # CANN's own tools read the other name
        os.environ["ASCEND_DEVICE_ID"] = os.environ["DEVICE_ID"]
    if LAUNCHER in os.environ:
        die_with_parent()
        if int(os.environ[LAUNCHER]) not in [parent.pid for parent in psutil.Process().parents()]:
            sys.exit("The job ended before this worker began.")


def die_with_parent() -> None:
    """Have Linux kill this process when its parent ends, which works even while it is stuck in a collective."""
    set_parent_death_signal = 1
    ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)


def end_with_scheduler() -> None:
    """The scheduler ends when any host's worker has fallen silent, but a worker in a collective would never notice."""
    line = socket.create_connection((os.environ["MS_SCHED_HOST"], int(os.environ["MS_SCHED_PORT"])))
    line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # for a host that vanishes without closing it
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 20)
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 3)
    finished = threading.Event()
    atexit.register(finished.set)

    def wait_for_its_end() -> None:
        with suppress(OSError), line:
            line.recv(1)
        if not finished.is_set():
            os.write(2, b"Error: Another worker has failed, and its log says why. To continue, add --resume.\n")
            abandon_job(1)

    threading.Thread(target=wait_for_its_end, daemon=True).start()


def abandon_job(status: int) -> None:
    """End without signing off. After an orderly exit the others would wait for this worker for ever."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
