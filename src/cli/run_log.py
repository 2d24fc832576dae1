"""Keeping the printed lines in a run folder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..atomic import write_error
from ..errors import MindGCNError
from ..progress import log


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk loses a line of the log here, and is reported when a result cannot be saved."""


@contextmanager
def logged_to(path: Path) -> Iterator[None]:
    """Append the block's log lines to a file, with the error that ends it, if one does."""
    try:
        file = _LogFile(path, encoding="utf-8")
    except OSError as error:
        raise write_error(path, error) from error
    log.addHandler(file)
    try:
        yield
    except (MindGCNError, KeyboardInterrupt) as error:
        file.emit(logging.makeLogRecord({"msg": f"{'Error:' if isinstance(error, Exception) else 'Stopped.'} {error}"}))
        raise
    finally:
        log.removeHandler(file)
        with suppress(OSError):
            file.close()
