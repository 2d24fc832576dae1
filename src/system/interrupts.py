"""Ctrl-C at a safe moment. Left alone, MindSpore turns it into a SIGTERM during a step, and can hang in a compile."""

import _thread
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_requested = threading.Event()
_repeats: list[threading.Timer] = []  # of a Ctrl-C that came during an import


@contextmanager
def deferred() -> Iterator[None]:
    """Within the block, SIGINT and SIGTERM take effect only at the next `check`."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    while _repeats:  # that Ctrl-C came before the block, which therefore must not begin
        _repeats.pop().join()
    previous = {
        number: signal.signal(number, lambda *_: _requested.set()) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
        check()
    finally:
        _requested.clear()
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)


@contextmanager
def outside_imports() -> Iterator[None]:
    """Within the block, Ctrl-C waits for a library to finish loading. Halfway through, one can abort the process."""

    def interrupt(_: int, frame: Any) -> None:
        if not any(each.f_code.co_name == "_find_and_load" for each, _ in traceback.walk_stack(frame)):
            raise KeyboardInterrupt
        again = threading.Timer(0.02, _thread.interrupt_main)
        again.daemon = True
        again.start()
        _repeats[:] = [again]

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous or signal.SIG_DFL)


def pending() -> bool:
    return _requested.is_set()


def check() -> None:
    if pending():
        raise KeyboardInterrupt
