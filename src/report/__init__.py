"""Pictures of a graph and of a run. The drawing libraries load only when something is drawn."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..system.atomic import write_text
from ..system.progress import log

if TYPE_CHECKING:
    from ..runs.findings import Findings


def draw_run(findings: Findings, folder: Path, *, animation: bool, page: bool) -> None:
    """Write the animation, and report.html with its pictures. What cannot be drawn costs one warning line."""
    if not (animation or page):
        return
    with _warning_on_failure("report" if page else "animation"):
        from .animation import animate
        from .canvas import save_picture
        from .views import Views

        views, name = Views(findings if animation else replace(findings, snapshots=[])), findings.graph.name
        if animation:
            with _warning_on_failure("animation"):
                gif = animate(name, views.colours, views.note, *views.frames)
                save_picture(folder / f"t-SNE_visualization_on_{file_name(name)}.gif", gif)
        if page:
            from .panels import fill_page

            text, charts = fill_page(views)
            write_text(folder / "report.html", text)
            for name, chart in charts.items():
                save_picture(folder / "plots" / f"{name}.png", chart)


def render_page(findings: Findings) -> str:
    """report.html as text. It is a whole document, so a notebook shows it in an iframe."""
    from .panels import fill_page
    from .views import Views

    return fill_page(Views(findings))[0]


def file_name(name: str) -> str:
    """The name with nothing that a file system or a shell would take as more than text."""
    return re.sub(r"[^\w.-]+", "_", name)[:50].strip("._-") or "graph"


@contextmanager
def _warning_on_failure(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # whatever it is, it must not cost the trained model
        log.warning("Could not draw the %s: %s", what, " ".join(str(error).split()) or type(error).__name__)
