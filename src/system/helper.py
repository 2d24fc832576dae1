"""A second process, which loads its libraries while this one trains, and then makes one call for it on another core.

It is given values and returns one. It writes no file of ours, and it ends when this process does, however that happens.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from logging.handlers import BufferingHandler
from typing import Any

from . import process
from .progress import log, warn_once

_idle: list[subprocess.Popen] = []


@contextmanager
def standing_by(modules: Sequence[str]) -> Iterator[None]:
    """Within the block, a helper that has imported these modules waits for `begin`. With one core there is none."""
    helper = _started(modules) if process.core_count() > 1 else None
    if helper is None:
        yield
        return
    _idle.append(helper)
    try:
        yield
    finally:
        _idle.clear()
        helper.terminate()
        helper.communicate()


def begin(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """Have the helper start on a call, and return a function that waits for the result.

    That is None if there is no helper or it fails. The caller then does the work, and meets any error itself.
    """
    if not _idle:
        return lambda: None
    helper: Any = _idle.pop()
    with suppress(OSError):
        pickle.dump((function, arguments), helper.stdin, pickle.HIGHEST_PROTOCOL)
        helper.stdin.flush()

    def result() -> Any:
        try:
            answer, warnings = pickle.load(helper.stdout)
        except Exception:  # it died, or a library printed into the pipe
            return None
        for warning in warnings:
            warn_once(warning)
        return answer

    return result


def _started(modules: Sequence[str]) -> subprocess.Popen | None:
    # Not multiprocessing: its workers run the main script again, and bring a third process to clean up after them.
    program = f"import sys; sys.path[:] = {sys.path!a}; from {__name__} import serve; serve({list(modules)!a})"
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with suppress(OSError):
        return subprocess.Popen([sys.executable, "-c", program], env=one_thread, **pipes)
    return None


def serve(modules: Sequence[str]) -> None:
    """All that the helper does."""
    process.take_over()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a library that is writing its cache gets to tidy up
    log.addHandler(logged := BufferingHandler(sys.maxsize))
    try:
        for name in modules:
            import_module(name)
        function, arguments = pickle.load(sys.stdin.buffer)
        answer = function(*arguments)
        warnings = [record.getMessage() for record in logged.buffer if record.levelno >= logging.WARNING]
        pickle.dump((answer, warnings), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()
    finally:
        os._exit(0)
