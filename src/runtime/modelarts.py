"""The input and output of a ModelArts training job: local folders, or bucket URLs that MoXing copies."""

import filecmp
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import MindGCNError
from ..runs.folder import LOG, METRICS, RESUME, SNAPSHOTS, check_free, open_run_folder
from ..system.atomic import write_error
from ..system.progress import log

CACHE = Path("/cache")  # the job's large disk
SECONDS_BETWEEN_UPLOADS = 60
WHILE_UNFINISHED = (LOG, SNAPSHOTS, RESUME)  # what a job needs to continue


def is_bucket(url: str) -> bool:
    if "://" in url and not url.startswith(("obs://", "s3://")):
        raise MindGCNError(f"{url} is neither a local path nor in a bucket. Give a folder, obs://... or s3://...")
    return "://" in url


@contextmanager
def fetched(data_url: str) -> Iterator[Path]:
    """The data as a local path. Each process takes a copy of its own, so none reads another's half-written file."""
    if not is_bucket(data_url):
        yield Path(data_url)
        return
    bucket, scratch = Bucket(data_url), _scratch()
    try:
        with _named(scratch / bucket.name, bucket.url):
            bucket.download_all(scratch / bucket.name)
            yield scratch / bucket.name
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def published(train_url: str, resume: bool, rank: int) -> Iterator[Path]:
    """A local folder whose files reach `train_url`, however the block ends. Only rank 0's is a run folder."""
    if not is_bucket(train_url):
        yield open_run_folder(train_url, resume) if rank == 0 else _made(Path(train_url))
        return
    bucket, folder = Bucket(train_url), _scratch()
    try:
        if rank == 0:
            _take_over(bucket, folder, resume)
    except BaseException:
        shutil.rmtree(folder)
        raise
    try:
        with _kept_up_to_date(bucket, folder):
            yield folder
    except BaseException:
        try:
            _deliver(bucket, folder)
        except MindGCNError as error:  # it must not hide the failure that came first
            log.warning("%s", error)
        raise
    _deliver(bucket, folder)


class Bucket:
    """A folder in OBS. A copy can end without a word and without a file, so each one is checked."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self.name = self.url.rpartition("/")[2]
        self._may_be_file = "." in self.name and not url.endswith("/")
        self._files = _moxing_files(url)

    def holds(self, name: str) -> bool:
        with self._failing("read"):
            return bool(self._files.exists(f"{self.url}/{name}"))

    def download_all(self, target: Path) -> None:
        with self._failing("read"):
            if self._may_be_file and not self._files.is_directory(self.url):
                self._download(self.url, target)
                return
            self._files.copy_parallel(f"{self.url}/", str(target))
            if not any(path.is_file() for path in target.rglob("*")):
                raise OSError("no file arrived")
            self._check_arrival(self.url, target)

    def download(self, target: Path) -> None:
        with self._failing("read"):
            self._download(f"{self.url}/{target.name}", target)

    def upload(self, folder: Path, names: Iterable[str]) -> None:
        """Reading each file back also catches a lost copy behind an older file of the same name."""
        for name in names:
            with self._failing("write to"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                sent, returned = Path(scratch, "sent"), Path(scratch, "returned")
                shutil.copyfile(folder / name, sent)  # training may be writing to it
                self._files.copy(str(sent), f"{self.url}/{name}")
                if self.holds(name):
                    self._download(f"{self.url}/{name}", returned)
                if not (returned.exists() and filecmp.cmp(sent, returned, shallow=False)):
                    raise OSError(f"{name} did not arrive whole")

    def remove(self, name: str) -> None:
        if self.holds(name):
            with self._failing("write to"):
                self._files.remove(f"{self.url}/{name}")

    def _check_arrival(self, url: str, target: Path) -> None:
        for name in self._files.list_directory(f"{url}/"):
            if (target / name).is_file():
                continue
            if not self._files.is_directory(f"{url}/{name}"):
                raise OSError(f"{name} did not arrive")
            self._check_arrival(f"{url}/{name.rstrip('/')}", target / name)

    def _download(self, url: str, target: Path) -> None:
        self._files.copy(url, str(target))
        if not target.is_file():
            raise OSError(f"{target.name} did not arrive")

    @contextmanager
    def _failing(self, verb: str) -> Iterator[None]:
        try:
            yield
        except MindGCNError:
            raise
        except Exception as error:  # MoXing has no class of its own: a wrong region can be a KeyError
            cause = " ".join((str(error) if isinstance(error, OSError) else repr(error)).split())
            way_out = "Check the path, the job's access to it, and that the bucket is in the job's region."
            raise MindGCNError(f"Cannot {verb} {self.url}: {cause}. {way_out}") from error


def _moxing_files(url: str) -> Any:
    with suppress(ImportError, AttributeError):
        import moxing

        if callable(moxing.file.copy_parallel):  # PyPI's `moxing` is another project
            return moxing.file
    raise MindGCNError(f"{url} needs MoXing, which only ModelArts images have. Elsewhere, give a local folder.")


def _take_over(bucket: Bucket, folder: Path, resume: bool) -> None:
    """Refuse a bucket that holds another run, or that cannot be written, before any training is spent on it."""
    check_free(bucket.holds, bucket.url, resume, "--train_url")
    for name in WHILE_UNFINISHED:
        if bucket.holds(name):
            bucket.download(folder / name)
    (folder / LOG).touch()
    bucket.upload(folder, [LOG])


@contextmanager
def _kept_up_to_date(bucket: Bucket, folder: Path) -> Iterator[None]:
    """A job that is killed outright gets no last upload, so the log and the checkpoint go up along the way."""
    finished = threading.Event()

    def keep_uploading() -> None:
        while not finished.wait(SECONDS_BETWEEN_UPLOADS):
            with suppress(MindGCNError):  # the last upload reports a failure that lasts
                bucket.upload(folder, [name for name in WHILE_UNFINISHED if (folder / name).exists()])

    uploader = threading.Thread(target=keep_uploading, daemon=True)
    uploader.start()
    try:
        yield
    finally:
        finished.set()
        uploader.join()


def _deliver(bucket: Bucket, folder: Path) -> None:
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    try:
        bucket.upload(folder, names)
        if METRICS in names:
            for name in set(WHILE_UNFINISHED) - set(names):
                bucket.remove(name)
    except MindGCNError as error:
        raise MindGCNError(f"{error} The files are still in {folder}.") from error
    shutil.rmtree(folder)
    log.info("Copied %s to %s", ", ".join(names), bucket.url)


@contextmanager
def _named(local: Path, url: str) -> Iterator[None]:
    """Errors name a place as the user knows it."""
    try:
        yield
    except MindGCNError as error:
        raise MindGCNError(str(error).replace(str(local), url)) from error


def _scratch() -> Path:
    return Path(tempfile.mkdtemp(prefix="mindgcn-", dir=CACHE if os.access(CACHE, os.W_OK) else None))


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise write_error(folder, error) from error
    return folder
