"""This process: its cores and memory, and the short cuts that are safe only where one command is all that it does."""

import atexit
import gc
import math
import os
import threading

import psutil

from . import cgroups

_ours = threading.Event()
_USERS_LIMITS = {name: os.environ.get(name) for name in ("OMP_NUM_THREADS", "POLARS_MAX_THREADS")}


def visible_cores() -> int:
    """Those that the process may run on. Libraries start a thread for each, whatever its quota."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def core_count(workers: int = 1) -> int:
    """The cores of each of so many workers, within the CPU quota, or OMP_NUM_THREADS if that is fewer."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = math.ceil(min(visible_cores(), cgroups.cpu_quota())) // workers
    return max(1, min(cores, int(limit)) if limit.isdigit() else cores)


def thread_limits(workers: int = 1) -> dict[str, str]:
    """The variables that hold the libraries of each worker to its cores. A limit that the user has set stands."""
    return {name: given or str(core_count(workers)) for name, given in _USERS_LIMITS.items()}


def available_bytes(workers: int = 1) -> float:
    """What so many processes like this one may grow to together: their own and the free memory, within any limit."""
    own = workers * psutil.Process().memory_info().rss
    return min(psutil.virtual_memory().available + own, cgroups.memory_allowance(own))


def take_over() -> None:
    _ours.set()
    if core_count() < visible_cores():
        os.environ.update(thread_limits())
    # The libraries load half a million objects that live to the end. Scanning them is a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def is_ours() -> bool:
    return _ours.is_set()
