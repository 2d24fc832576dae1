"""The table of predictions, in the user's own ids and class names."""

import csv
import re
from pathlib import Path

import numpy as np

from .atomic import atomic_path
from .errors import MindGCNError
from .graph import Graph, Split
from .scores import predicted

Columns = dict[str, np.ndarray]

ROWS_AT_ONCE = 1 << 16
FORMULA = re.compile(r"(?![+-]?\d*\.?\d+$)[=+\-@\t\r]")  # what a spreadsheet would run; a signed number is safe


def prediction_columns(
    graph: Graph, probabilities: np.ndarray, class_names: tuple[str, ...], multi_label: bool, split: Split | None = None
) -> Columns:
    """id, prediction and confidence; label if the graph has labels; split if one is given."""
    # A multi-label prediction is right only if every class is, so its confidence is the product over them.
    sure = np.maximum(probabilities, 1 - probabilities).prod(axis=1) if multi_label else probabilities.max(axis=1)
    columns = {
        "id": graph.ids,
        "prediction": _as_text(predicted(probabilities, multi_label), class_names),
        "confidence": sure,
    }
    if graph.labels is not None:
        columns["label"] = _as_text(graph.labels, graph.class_names)
    if split is not None:
        columns["split"] = np.full(graph.num_nodes, "", dtype=object)
        for name, nodes in split.parts().items():
            columns["split"][nodes] = name
    return columns


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise MindGCNError(f"Cannot tell the format of {path} from its name. End it in {', '.join(_WRITERS)}.")


def write_table(path: Path, columns: Columns) -> None:
    check_table_name(path)
    with atomic_path(path) as staged:
        _WRITERS[path.suffix.lower()](staged, columns)


def _as_text(classes: np.ndarray, class_names: tuple[str, ...]) -> np.ndarray:
    names = np.array([*class_names, ""], dtype=object)  # UNLABELLED is -1, which picks the blank
    return (
        names[classes] if classes.ndim == 1 else np.array([";".join(names[:-1][row == 1]) for row in classes], object)
    )


def _write_csv(path: Path, columns: Columns) -> None:
    def cells(values: np.ndarray) -> list:
        if values.dtype != object:
            return [f"{value:.6g}" for value in values.tolist()]
        return ["'" + text if FORMULA.match(text) else text for text in values]

    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        for start in range(0, len(columns["id"]), ROWS_AT_ONCE):
            writer.writerows(
                zip(*(cells(values[start : start + ROWS_AT_ONCE]) for values in columns.values()), strict=True)
            )


def _write_parquet(path: Path, columns: Columns) -> None:
    import polars

    polars.DataFrame(
        {name: values.tolist() if values.dtype == object else values for name, values in columns.items()}
    ).write_parquet(path)


def _write_npy(path: Path, columns: Columns) -> None:
    """A structured array, with text at a fixed width so that loading it needs no pickle."""
    arrays = [values.astype(str) if values.dtype == object else values for values in columns.values()]
    with path.open("wb") as file:
        np.save(file, np.rec.fromarrays(arrays, names=list(columns)))


_WRITERS = {".csv": _write_csv, ".parquet": _write_parquet, ".npy": _write_npy}
