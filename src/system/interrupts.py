"""Ctrl-C at a safe moment. Left alone, MindSpore turns it into a SIGTERM during a step, and can hang in a compile."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_requested = threading.Event()


@contextmanager
def deferred() -> Iterator[None]:
    """Within the block, SIGINT and SIGTERM take effect only at the next `check`."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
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


def pending() -> bool:
    return _requested.is_set()


def check() -> None:
    if pending():
        raise KeyboardInterrupt
