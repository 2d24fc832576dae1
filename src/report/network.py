"""The pictures of a graph itself."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from scipy import sparse

from ..graph import UNLABELLED, Graph, Split
from ..system.amounts import amount
from ..tasks.labels import Labels
from .canvas import chart, map_figure, png, scatter, styled
from .colouring import colouring
from .layouts import graph_layout
from .palette import MUTED, NEUTRAL, look
from .text import sample_note, shortened

TOP_NODES = 30
MOST_EDGES = 8000  # more would be one grey cloud


@styled()
def graph_charts(graph: Graph, split: Split | None, nodes: np.ndarray, numbers: Labels | None) -> dict[str, bytes]:
    """PNG files by name. The layouts show `nodes`. A split adds the training nodes, and `numbers` their histogram."""
    adjacency = graph.undirected[nodes][:, nodes]
    layout, colours = graph_layout(adjacency), colouring(graph, nodes)
    edges = np.column_stack(sparse.triu(adjacency).nonzero())
    note = sample_note(graph.num_nodes, colours, "met on random walks" if graph.num_edges else "a random sample")
    if len(edges) > MOST_EDGES:
        note += f"\n{MOST_EDGES:,} of their {len(edges):,} edges are drawn."
        edges = edges[np.random.default_rng(0).choice(len(edges), MOST_EDGES, replace=False)]
    # One line broken by NaN draws far faster than a line per edge.
    path = np.concatenate([layout[edges], np.full((len(edges), 1, 2), np.nan)], axis=1).reshape(-1, 2)

    def network(title: str, lit: np.ndarray) -> Figure:
        """The lit nodes in their colours, over the others in grey."""
        figure, (axes,) = map_figure(colours, [title], note)
        axes.plot(*path.T, color="#d5d9de", linewidth=np.clip(18 / np.sqrt(len(edges) + 1), 0.2, 0.8), zorder=1)
        scatter(axes, layout[~lit], colours._replace(groups=np.full((~lit).sum(), UNLABELLED)), size=2.4)
        for dots in scatter(axes, layout[lit], colours._replace(groups=colours.groups[lit])).values():
            if not colours.names:
                dots.set_color(NEUTRAL)
        return figure

    charts: dict[str, Figure | Axes] = {"graph": network(shortened(graph.name, 50), np.ones(len(nodes), bool))}
    if split is not None:
        training = np.isin(nodes, split.train)
        shown = "" if training.sum() == len(split.train) else f"{training.sum():,} of the "
        charts["training_nodes"] = network(f"Where {shown or 'the '}{len(split.train):,} training nodes lie", training)
    charts |= {
        "top_degrees": _top_degrees(graph, graph.degrees),
        "degree_distribution": _degree_distribution(graph.degrees),
    }
    if numbers is not None:
        charts["target_distribution"] = _target_distribution(numbers.known_among(None), shortened(numbers.column))
    return {name: png(drawing) for name, drawing in charts.items()}


def _top_degrees(graph: Graph, counts: np.ndarray) -> Axes:
    nodes = np.argsort(-counts, kind="stable")[:TOP_NODES]
    classes, class_names, _, steps = colouring(graph, nodes)
    axes = chart(f"The {len(nodes)} nodes of highest degree", "neighbours", inches=(5.4, 1.2 + 0.16 * len(nodes)))
    if not class_names:
        colours, texts = [NEUTRAL] * len(nodes), [f"{count:,}" for count in counts[nodes]]
    else:
        colours = [look(number, steps).colour for number in classes]
        names = [shortened(class_names[number]) for number in classes]
        names = [
            f"class {name}" if name.isdigit() and not steps else name for name in names
        ]  # or it reads as a second count
        texts = [f"{count:,} · {name}" for count, name in zip(counts[nodes], names, strict=True)]
    axes.bar_label(axes.barh(range(len(nodes)), counts[nodes], color=colours), texts, color=MUTED, size=7.5, padding=3)
    axes.set_yticks(range(len(nodes)), [shortened(name, 20) for name in graph.id_texts[nodes]], size=8)
    axes.set(ylim=(len(nodes) - 0.4, -0.6), xlim=(0, 1.3 * max(counts.max(), 1)))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.grid(False)
    return axes


def _degree_distribution(degrees: np.ndarray) -> Axes:
    values, nodes = np.unique(degrees, return_counts=True)
    axes = chart("Degree distribution", "neighbours", "nodes")
    axes.plot(values, nodes, "o", color=NEUTRAL, markersize=3.5, markeredgewidth=0, clip_on=False)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)  # logarithmic, with a place for isolated nodes
    axes.set(yscale="log", xlim=(-0.3, 1.3 * max(values.max(), 8)), ylim=(0.8, 1.3 * max(nodes.max(), 8)))
    axes.set_xticks([0, *(tick for tick in 10 ** np.arange(9) if tick < axes.get_xlim()[1])])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,.0f}")
        axis.set_minor_formatter(NullFormatter())
    return axes


def _target_distribution(numbers: np.ndarray, column: str) -> Axes:
    axes = chart("Distribution of the label", column or "label", "nodes")
    is_wide = numbers.min() > 0 and numbers.max() > 30 * np.median(numbers)  # one bar would hold nearly all
    axes.hist(numbers, np.geomspace(numbers.min(), numbers.max(), 41).tolist() if is_wide else 40, color=NEUTRAL)
    axes.set_xscale("log" if is_wide else "linear")
    axes.xaxis.set_major_locator(LogLocator(numticks=5) if is_wide else MaxNLocator(4))
    axes.xaxis.set_major_formatter(lambda value, _: amount(value))
    return axes
