"""Pictures of a graph and of a run. The drawing libraries load only when something is drawn."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..system.progress import log

if TYPE_CHECKING:
    from .findings import Findings


def draw_run(findings: Findings, folder: Path, *, animation: bool, page: bool) -> None:
    """Write the animation, and report.html with its pictures. What cannot be drawn costs one warning line."""
    if not (animation or page):
        return
    with _warning_on_failure("report" if page else "animation"):
        from .figures import save_picture
        from .views import Views

        views = Views(findings)
        gif = None
        if animation:
            with _warning_on_failure("animation"):
                gif = views.gif()
                save_picture(folder / f"t-SNE_visualization_on_{file_name(findings.graph.name)}.gif", gif)
        if page:
            from .page import write_page

            write_page(views, gif, folder)


def render_page(findings: Findings) -> str:
    """report.html as text. It is a whole document, so a notebook shows it in an iframe."""
    from .page import page_text
    from .plots import run_charts
    from .views import Views

    views = Views(findings)
    return page_text(views, run_charts(views), views.gif() if findings.snapshots else None)


def file_name(name: str) -> str:
    """The name with nothing that a file system or a shell would take as more than text."""
    return re.sub(r"[^\w.-]+", "_", name)[:50].strip("._-") or "graph"


@contextmanager
def _warning_on_failure(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # whatever it is, it must not cost the trained model
        log.warning("Could not draw the %s: %s", what, " ".join(str(error).split()) or type(error).__name__)
