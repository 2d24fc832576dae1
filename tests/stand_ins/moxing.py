"""MoXing's file calls, on the folder $BUCKETS, with the failures that its manual describes.

$MOXING_LOSES is a pattern of file names that a copy drops without a word. A bucket that does not exist is a KeyError,
as a wrong region is.
"""

import os
import re
import shutil
from pathlib import Path


def _path(url):
    found = re.fullmatch(r"(?:obs|s3)://([^/]+)/?(.*)", url)
    if not found:
        return Path(url)
    bucket = Path(os.environ["BUCKETS"], found[1])
    if not bucket.is_dir():
        raise KeyError("request-id")
    return bucket / found[2]


def _copy(source, target):
    if not re.fullmatch(os.environ.get("MOXING_LOSES", ""), target.name):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


class file:
    def copy(src_url, dst_url):
        _copy(_path(src_url), _path(dst_url))

    def copy_parallel(src_url, dst_url):
        for path in _path(src_url).rglob("*"):
            if path.is_file():
                _copy(path, _path(dst_url) / path.relative_to(_path(src_url)))

    def exists(url):
        return _path(url).exists()

    def is_directory(url):
        return _path(url).is_dir()

    def list_directory(url):
        return sorted(path.name for path in _path(url).iterdir())

    def remove(url):
        _path(url).unlink()
