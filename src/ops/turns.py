"""Who may use MindSpore: one thread at a time, and no fork of a process that has used it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import MindGCNError

_turn = threading.RLock()
_user: list[int] = []  # the process that started MindSpore's threads, which a fork does not inherit


@contextmanager
def exclusive() -> Iterator[None]:
    """Waits until no other thread is inside. It can be nested, and `@exclusive()` decorates a function."""
    if not _user:
        _user.append(os.getpid())
    if _user[0] != os.getpid():  # before the lock, which the fork may have copied while it was held
        raise MindGCNError(
            "This process was forked after its parent had used MindSpore, which would hang here. "
            'Start it with spawn instead: multiprocessing.get_context("spawn").'
        )
    with _turn:
        yield
