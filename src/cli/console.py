"""Printing that cannot end a run: not on a closed pipe, a full disk, or a terminal that knows only ASCII."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, TextIO

from tqdm import tqdm

from ..errors import MindGCNError
from ..system.progress import log


@contextmanager
def console(is_logged: bool) -> Iterator[None]:
    """Print the block's log lines. Lost output is an error at the end, unless it is logged or had no reader."""
    output, handler = _Output(sys.stdout), _AboveProgressBars()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with redirect_stdout(output):
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
    if output.failure and not is_logged and not isinstance(output.failure, BrokenPipeError):
        raise MindGCNError(f"Cannot print the result: {output.failure.strerror}. Send the output somewhere else.")


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stdout)


class _Output:
    def __init__(self, stream: TextIO | None) -> None:
        self.stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        if self.stream is not None:
            encoding = self.stream.encoding or "utf-8"
            try:
                self.stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
                self.stream.flush()
            except OSError as error:
                self.failure = error
                with suppress(OSError):  # or Python would try the rest again as it exits, and complain
                    os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())
        return len(text)

    def flush(self) -> None:
        """Each write has done that."""
