"""Fetches the Planetoid files of Cora, Citeseer and Pubmed."""

import hashlib
import os
from contextlib import ExitStack
from pathlib import Path

from ..errors import MindGCNError
from ..system.atomic import atomic_path
from ..system.progress import log, progress_bar
from . import limits

UPSTREAM = "https://raw.githubusercontent.com/kimiyoung/planetoid/af6abf468a772cc055bec88c52e4d6f51b7c37e3/data"
TIMEOUT_SECONDS = 20

# What `git hash-object` gives for each file, so that anyone can compare them with that commit.
DOWNLOADS = {
    "cora": {
        "allx": "44d53b1fece343538e45592caac521d73c6f98d6",
        "ally": "04fbd0b083d09341fcf16b395c642329637f0542",
        "graph": "4d3bf85dfc8b1c105a2c995597a1b3eed6947925",
        "test.index": "ded8092db4cd767a367eebe09003b954a5316f24",
        "tx": "6e856d777401ee15dc8619db76c97d0a40ba2d60",
        "ty": "da1734ab670b5c8ecee78a9c30b35566df916f4b",
        "x": "c4a91d008245403e7f26aa616b437191509793c0",
        "y": "58e30ef120d3553cfaac33ff28c6b5436dbef661",
    },
    "citeseer": {
        "allx": "592091071ac35b78599c722d0e60b1c655711728",
        "ally": "7503f81a0b6ac1cc21cb5a97073542a6b1dfe99c",
        "graph": "a01dca663d0103c130f525017a4a9c313037e286",
        "test.index": "62d9e3d5ed53c66b069125af98529d76c70d9b3e",
        "tx": "b2aff18aa1fc6f4f5e8c64db7643b59b24e42584",
        "ty": "3795f79df0cd1123f4478b77c148a5fbacc4cefb",
        "x": "f094104a66f2689ffbd01085fe6a856689e9db9e",
        "y": "e857ac49b611da98e101a068cf4855350274f68a",
    },
    "pubmed": {
        "allx": "3b86bccf08111c37c632a9dd8ab63db25ea76361",
        "ally": "4c8bcdc80882dd225fe4dd4fafd723baa616ac97",
        "graph": "76eb87e628a6b9d43fc31ea42c8c6c8f3e52b404",
        "test.index": "41f6befcb7750cc4858cb852f2b349a9598cb2f4",
        "tx": "eee4f3c988fde0da87a9ec7b01ca5e7863c1b1f1",
        "ty": "225a0bb9bb6430e3925d04688daf6a0da964c07a",
        "x": "16c0eca8d2b3297014ff80327416f9332eda10d7",
        "y": "e86670576c85340eeb2271b3c918bfa89322b2cf",
    },
}


def fetch(name: str, folder: Path) -> None:
    """Add the files that `folder` lacks, all of them or none. Those already there are used as they are."""
    wanted = {f"ind.{name}.{part}": digest for part, digest in DOWNLOADS[name].items()}
    missing = [file for file in wanted if not os.path.exists(folder / file)]  # noqa: PTH110 (never raises)
    if not missing:
        return
    from http.client import HTTPException

    origin = os.environ.get("MINDGCN_MIRROR") or UPSTREAM
    base = origin.rstrip("/") if "://" in origin else Path(origin).expanduser().resolve().as_uri()
    log.info(f"Downloading {name} from {origin} into {folder}")
    with ExitStack() as staging:
        for file in missing:
            staged = staging.enter_context(atomic_path(folder / file))
            try:
                content = _download(f"{base}/{file}", wanted[file])
            except (OSError, ValueError, HTTPException) as error:
                raise MindGCNError(
                    f"Cannot download {file} from {origin}: {getattr(error, 'reason', error)}. "
                    f"Put {', '.join(missing)} into {folder}, or set MINDGCN_MIRROR to a URL or folder that has them."
                ) from error
            staged.write_bytes(content)


def _download(url: str, digest: str) -> bytes:
    from urllib.request import urlopen

    content = bytearray()
    with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        size = int(response.headers.get("Content-Length", 0)) or None
        with progress_bar(url.rpartition("/")[2], size, "B") as bar:
            while len(content) <= limits.DOWNLOAD_BYTES and (piece := response.read(2**16)):
                content += piece
                bar.update(len(piece))
    if hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() != digest:
        raise ValueError("its hash is not that of the published file")
    return bytes(content)
