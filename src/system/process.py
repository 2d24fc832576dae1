"""This process: its cores, and the short cuts that are safe only where one command is all that it does."""

import atexit
import gc
import os
import threading

_ours = threading.Event()


def core_count() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS if that is fewer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit))) if limit.isdigit() else cores


def take_over() -> None:
    _ours.set()
    # The libraries load half a million objects that live to the end. Scanning them is a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def is_ours() -> bool:
    return _ours.is_set()
