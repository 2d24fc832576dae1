"""Sharing a kernel's rows among threads.

These are plain threads that sleep when idle, so they never spin against MindSpore's own pool.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from .compiling import kernel

WORK_PER_THREAD = 1 << 19  # values; below this, waking a thread costs more than it saves


@cache
def thread_count() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS if that is fewer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit))) if limit.isdigit() else cores


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="mindgcn")


def in_parts(function: Callable[..., Any], work: int, *arguments: Any) -> list[Any]:
    """Call `function(*arguments, part, parts)` for as many parts as `work` is worth. Returns the results in order."""
    parts = min(thread_count(), work // WORK_PER_THREAD)
    if parts < 2:
        return [function(*arguments, 0, 1)]
    others = [_pool().submit(function, *arguments, part, parts) for part in range(1, parts)]
    return [function(*arguments, 0, parts), *(other.result() for other in others)]


@kernel
def share(count: int, part: int, parts: int) -> range:
    """One part's positions. Unsigned, which spares numba the check for negative indices and lets loops vectorise."""
    return range(np.uint64(count * part // parts), np.uint64(count * (part + 1) // parts))
