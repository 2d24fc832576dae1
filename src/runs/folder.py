"""The files of a run, and finding a folder for them that overwrites nothing."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import filelock

from ..errors import MindGCNError
from ..system.atomic import write_error

WEIGHTS, DESCRIPTION, ARRAYS = "gcn.ckpt", "model.json", "model.npz"
METRICS, PREDICTIONS, HISTORY, LOG = "metrics.json", "predictions.csv", "history.csv", "log"
RESUME, SNAPSHOTS = "resume.ckpt", "snapshots.ckpt"  # present only while a run is unfinished
STUDY, WINNER = "study.jsonl", "best.yaml"  # of `tune`
LOCK = ".lock"  # present only while a process works in the folder

RUNS = Path("train")
LATEST = RUNS / "latest"


@contextmanager
def claimed(output_dir: str | os.PathLike | None, resume: bool = False) -> Iterator[Path]:
    """A run folder that no other process or thread can claim until the block ends. See `open_run_folder`."""
    folder = _writable(output_dir, resume)
    lock = filelock.FileLock(folder / LOCK, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise MindGCNError(
            f"Another run is working in {folder}. Wait for it, or choose another --output_dir."
        ) from None
    except (OSError, NotImplementedError):  # some network file systems have no locks, and a run needs none
        pass
    try:
        yield open_run_folder(folder, resume)
    finally:
        lock.release()
        with suppress(OSError):
            (folder / LOCK).unlink()


def open_run_folder(output_dir: str | os.PathLike | None, resume: bool = False) -> Path:
    """A writable folder that holds no run, or the unfinished one to resume. By default it is one under train/."""
    folder = _writable(output_dir, resume)
    check_free(lambda name: (folder / name).exists(), folder, resume)
    return folder


def check_free(holds: Callable[[str], bool], where: object, resume: bool, flag: str = "--output_dir") -> None:
    """Refuse a place that holds a run, unless that is unfinished and is to be resumed. `holds` tests for a file."""
    if unfinished := _unfinished(holds):
        if not resume:
            raise MindGCNError(f"{where} holds an unfinished {unfinished}. Add --resume, or choose another {flag}.")
    elif taken := next(filter(holds, (WEIGHTS, DESCRIPTION, ARRAYS, METRICS, PREDICTIONS, HISTORY)), None):
        nothing = ", and nothing to resume" if resume else ""
        raise MindGCNError(f"{where} already holds a run ({taken}){nothing}. Choose another {flag}.")


def mark_latest(folder: Path) -> None:
    """Point train/latest at a run that has just saved its results, if it is one of the numbered ones."""
    if folder.name.isdecimal() and folder.parent.resolve() == RUNS.resolve():
        with suppress(OSError):  # without links, as on Windows, `latest_run` goes by the numbers
            link = RUNS / f".latest-{folder.name}"
            link.symlink_to(folder.name, target_is_directory=True)
            link.replace(LATEST)


def latest_run() -> Path:
    return LATEST if LATEST.exists() else next((run for run in _numbered() if (run / METRICS).exists()), LATEST)


def _unfinished(holds: Callable[[str], bool]) -> str | None:
    return "run" if holds(RESUME) else "search" if holds(STUDY) and not holds(DESCRIPTION) else None


def _writable(output_dir: str | os.PathLike | None, resume: bool) -> Path:
    folder = Path(output_dir or RUNS).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return folder if output_dir else (resume and _to_resume()) or _next_numbered()
    except OSError as error:
        raise write_error(folder, error) from error


def _to_resume() -> Path | None:
    """The newest run that is unfinished or still at work. Failing that, the latest, which will be refused."""
    for run in _numbered():
        if _unfinished(lambda name, run=run: (run / name).exists()) or (run / LOCK).exists():  # type: ignore[misc]
            return run
    return RUNS / latest_run().resolve().name if latest_run().exists() else None


def _numbered() -> list[Path]:
    """The newest first."""
    return sorted((path for path in RUNS.glob("*") if path.name.isdecimal()), key=lambda path: -int(path.name))


def _next_numbered() -> Path:
    for number in count(max((int(path.name) for path in _numbered()), default=0) + 1):
        with suppress(FileExistsError):  # another run has just taken it
            (RUNS / str(number)).mkdir()
            break
    return RUNS / str(number)
