"""How the library tells what it is doing. It stays silent until the command line, or a caller, listens to `log`."""

import logging
from functools import cache

from tqdm import tqdm

log = logging.getLogger("mindgcn")
log.addHandler(logging.NullHandler())


@cache
def warn_once(message: str) -> None:
    log.warning("%s", message)


def progress_bar(description: str, total: int | None, unit: str) -> tqdm:
    """A bar that shows only on a terminal, and only while someone listens to the log."""
    hidden = None if log.isEnabledFor(logging.INFO) else True  # None leaves it to tqdm's check for a terminal
    return tqdm(desc=description, total=total, unit=unit, unit_scale=unit != "epoch", leave=False, disable=hidden)
