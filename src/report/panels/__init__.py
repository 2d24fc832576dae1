"""report.html: one file, with everything in it, whose size is bounded however large the graph.

A panel is a function that takes a `Diagnostics` and yields pieces. If it yields none, the page goes without it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from markupsafe import Markup

from ...runs.findings import Findings
from ...tasks import part_for
from ...tasks.examples import Examples, Nodes, Pairs
from ...tasks.targets import Classification, Numbers, Ranking, Several, Target, TwoClasses
from ..diagnostics import Diagnostics, Pieces
from ..maps import Maps
from ..templating import render
from . import classes, every_run, numbers, ranking, rare_class, several
from .classes import ClassDiagnostics
from .numbers import NumberDiagnostics
from .ranking import RankingDiagnostics
from .rare_class import TwoClassDiagnostics
from .several import SeveralDiagnostics

Read = TypeVar("Read", bound=Diagnostics)
MOST_DETAILED = 8  # of several targets, those that get panels of their own


@dataclass(frozen=True)
class Panel(Generic[Read]):
    """It appears where the target has such `diagnostics`, and the task has such `examples`."""

    pieces: Callable[[Read], Pieces]
    diagnostics: type[Read]
    examples: type[Examples] = Examples


DIAGNOSTICS: dict[type[Target], type[Diagnostics]] = {
    Target: Diagnostics,
    Classification: ClassDiagnostics,
    TwoClasses: TwoClassDiagnostics,
    Numbers: NumberDiagnostics,
    Ranking: RankingDiagnostics,
    Several: SeveralDiagnostics,
}


def each_target(found: SeveralDiagnostics) -> Pieces:
    """The panels that depend on the target, for each of the first few."""
    for part in found.parts[:MOST_DETAILED]:
        panels = _filled(part, [panel for panel in PANELS if panel.diagnostics is not Diagnostics])
        yield found.folded(
            f"More about {part.column}", [*part.remarks(), Markup('<div class="panels">{}</div>').format(panels)]
        )


PANELS: list[Panel[Any]] = [  # in the order of the page
    Panel(every_run.result, Diagnostics),
    Panel(several.targets, SeveralDiagnostics),
    Panel(each_target, SeveralDiagnostics),
    Panel(rare_class.precision_recall, TwoClassDiagnostics),
    Panel(rare_class.top_nodes, TwoClassDiagnostics),
    Panel(rare_class.likeliest, TwoClassDiagnostics),
    Panel(numbers.predicted_against_true, NumberDiagnostics),
    Panel(numbers.coverage, NumberDiagnostics),
    Panel(numbers.largest_errors, NumberDiagnostics),
    Panel(ranking.ranking, RankingDiagnostics),
    Panel(ranking.suggested_links, RankingDiagnostics, Pairs),
    Panel(every_run.settings, Diagnostics),
    Panel(every_run.curves, Diagnostics),
    Panel(classes.classes, ClassDiagnostics),
    Panel(classes.confusion, ClassDiagnostics),
    Panel(classes.calibration, ClassDiagnostics),
    Panel(classes.by_degree, ClassDiagnostics, Nodes),
    Panel(every_run.maps, Diagnostics),
    Panel(classes.mistakes, ClassDiagnostics),
    Panel(classes.worth_labelling, ClassDiagnostics, Nodes),
    Panel(every_run.repeat, Diagnostics),
]


def diagnostics_of(findings: Findings, maps: Maps | None = None) -> Diagnostics:
    target, labels = findings.task.target, findings.task.examples.labels(findings.graph)
    whole = part_for(DIAGNOSTICS, target)(
        findings, maps or Maps(findings), target, labels, findings.estimates, findings.split
    )
    return whole.with_parts(DIAGNOSTICS) if isinstance(whole, SeveralDiagnostics) else whole


def fill_page(maps: Maps) -> tuple[str, dict[str, bytes]]:
    """The page's text, and its charts by name."""
    found = diagnostics_of(maps.findings, maps)
    return render("report.html", panels=_filled(found, PANELS), found=found, graph=found.graph), found.charts


def _filled(found: Diagnostics, panels: list[Panel[Any]]) -> Markup:
    examples = found.findings.task.examples
    suited = (each for each in panels if isinstance(found, each.diagnostics) and isinstance(examples, each.examples))
    filled = [(each.pieces.__name__, text) for each in suited if (text := found.joined(each.pieces(found)))]
    return found.html.sections(filled, found.prefix)
