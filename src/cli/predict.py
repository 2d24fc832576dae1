"""`mindgcn predict`: a prediction for each node, or the reasons for one node's."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MindGCNError
from ..report import file_name
from ..runs.predictions import Wide, check_table_name, write_table
from ..system.progress import log
from ..tasks.examples.results import Question
from .graph_flags import add_graph_flags, read_graph
from .model_flags import add_model_flags, check_target, model_options, read_model, training_reading

if TYPE_CHECKING:
    from ..graph import Graph
    from ..model.model import Model

TABLE = Path("predictions.csv")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", metavar="FILE", type=Path, help=f".csv, .parquet or .npy ({TABLE}; with --explain, none)")
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--embeddings", action="store_true", help="add a column for each hidden unit")
    add("--top", metavar="K", type=int, help="links: each node's K likeliest new neighbours (10)")
    add("--pairs", metavar="FILE", type=Path, help="links: score the pairs of ids in this table")
    add(
        "--explain", metavar="NODE", nargs="+", help="print and draw what moved this node's, or pair's, prediction most"
    )
    add(
        "--explain_class",
        metavar="CLASS",
        help="the class to explain (the node's most probable one), or one of several targets",
    )
    add("--picture", metavar="FILE", type=Path, help="where --explain draws (explanation_NODE.png)")
    add_model_flags(parser, "--model_ckpt")
    add_graph_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    table, picture = _targets(arguments)
    reading = training_reading(arguments)
    graph, model = read_graph(arguments, reading), read_model(arguments)
    for note in graph.notes:
        log.info("%s", note)
    if picture:
        asked = arguments.explain[0] if len(arguments.explain) == 1 else tuple(arguments.explain)
        explanation = model.explain(graph, asked, arguments.explain_class, **model_options(arguments))
        print(explanation, flush=True)
        explanation.save(picture)
        log.info("Drew the neighbourhood in %s", picture)
    if table:
        _write_predictions(model, graph, table, arguments)


def _targets(arguments: argparse.Namespace) -> tuple[Path | None, Path | None]:
    """The table and the picture to write."""
    table = picture = None
    if arguments.explain is not None:
        picture = arguments.picture or Path(file_name("_".join(["explanation", *arguments.explain])) + ".png")
        if picture.suffix.lower() != ".png":
            raise MindGCNError(f"The picture is a PNG, and --picture is {picture}. End it in .png.")
        check_target(picture, arguments, "--picture")
    elif arguments.picture or arguments.explain_class:
        raise MindGCNError("--picture and --explain_class belong to an explanation. Add --explain NODE.")
    if not picture or any(vars(arguments)[name] for name in ("output", "probabilities", "embeddings", "top", "pairs")):
        table = arguments.output or TABLE
        check_table_name(table)
        check_target(table, arguments, "--output")
    return table, picture


def _write_predictions(model: Model, graph: Graph, path: Path, arguments: argparse.Namespace) -> None:
    applied, wide = model.applied_to(graph, **model_options(arguments)), []
    table = applied.table(Question(arguments.top, arguments.pairs, per_node=arguments.embeddings, in_text=True))
    if arguments.probabilities:
        probabilities = applied.by_example(lambda task, each: task.examples.probabilities(task.target, each))[
            table.rows
        ]
        wide.append(Wide("probabilities", [f"p_{name}" for name in applied.task.target.class_texts], probabilities))
    if arguments.embeddings:
        vectors = applied.task.examples.embeddings(applied.encoded())
        wide.append(Wide("embedding", [f"embedding_{unit}" for unit in range(vectors.shape[1])], vectors))
    write_table(path, table.columns, wide)
    log.info("Wrote predictions for %s %s to %s", f"{len(next(iter(table.columns.values()))):,}", table.subject, path)
