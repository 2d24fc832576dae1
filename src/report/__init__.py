"""Pictures of a graph and of a run. The drawing libraries load only when something is drawn."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..config import ConfigGCN
from ..system import helper
from ..system.atomic import write_bytes, write_text
from ..system.progress import log

if TYPE_CHECKING:
    from ..runs.findings import Findings
    from .maps import Maps


def draw_run(findings: Findings, folder: Path, *, animation: bool, page: bool) -> None:
    """Write the animation, and report.html with its pictures. What cannot be drawn costs one warning line."""
    if not (animation or page):
        return
    with _warning_on_failure("report" if page else "animation"):
        from .maps import Maps

        maps = Maps(findings if animation else replace(findings, snapshots=[]))
        if animation:
            maps.begin_film()
        if page:
            with _warning_on_failure("report"):
                _write_page(maps, folder)
        if animation:
            with _warning_on_failure("animation"):
                write_bytes(folder / f"t-SNE_visualization_on_{file_name(findings.graph.name)}.gif", maps.film.gif)


def _write_page(maps: Maps, folder: Path) -> None:
    from .panels import fill_page

    text, charts = fill_page(maps)
    write_text(folder / "report.html", text)
    for name, chart in charts.items():
        write_bytes(folder / "plots" / f"{name}.png", chart)


def animator(settings: Mapping[str, Any]) -> AbstractContextManager[None]:
    """Within the block, a second process gets ready to draw the animation while this one draws the page."""
    if not settings.get("save_TSNE", ConfigGCN.save_TSNE):
        return nullcontext()
    return helper.standing_by([f"{__name__}.film", f"{__name__}.animation", "scipy.interpolate"])


def render_page(findings: Findings) -> str:
    """report.html as text. It is a whole document, so a notebook shows it in an iframe."""
    from .maps import Maps
    from .panels import fill_page

    return fill_page(Maps(findings))[0]


def file_name(name: str) -> str:
    """The name with nothing that a file system or a shell would take as more than text."""
    return re.sub(r"[^\w.-]+", "_", name)[:50].strip("._-") or "graph"


@contextmanager
def _warning_on_failure(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # whatever it is, it must not cost the trained model
        log.warning("Could not draw the %s: %s", what, " ".join(str(error).split()) or type(error).__name__)
