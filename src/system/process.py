"""Short cuts that are safe only where one command is all that the process does."""

import atexit
import gc
import threading

_ours = threading.Event()


def take_over() -> None:
    _ours.set()
    # The libraries load half a million objects that live to the end. Scanning them is a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def is_ours() -> bool:
    return _ours.is_set()
