"""Keeping the printed lines in a run folder."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import MindGCNError
from ..system.atomic import write_error
from ..system.progress import log


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk loses a line of the log here, and is reported when a result cannot be saved."""


@contextmanager
def logged_to(path: Path, *, only_failure: bool = False) -> Iterator[None]:
    """Append the block's log lines to a file, with the error that ends it, if one does."""
    try:
        file = _LogFile(path, encoding="utf-8", delay=only_failure)
    except OSError as error:
        raise write_error(path, error) from error
    if not only_failure:
        log.addHandler(file)
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        with suppress(OSError):
            file.emit(logging.makeLogRecord({"msg": _last_words(error)}))
        raise
    finally:
        log.removeHandler(file)
        with suppress(OSError):
            file.close()


def _last_words(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return f"Stopped. {error}".strip()
    return f"Error: {error}" if isinstance(error, MindGCNError) else "".join(traceback.format_exception(error)).strip()
