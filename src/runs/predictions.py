"""The table of predictions, in the user's own ids and class names."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import MindGCNError
from ..graph import Graph, Split
from ..system.atomic import atomic_path
from ..tasks.scores import predicted

Columns = dict[str, np.ndarray]

DECIMALS = 6
CELLS_AT_ONCE = 1 << 22
FEW_CELLS = 1 << 20  # Python writes this many in about the time that polars takes to load
FORMULA_START = "[=+\\-@\t\r＝＋－＠]"
FORMULA = re.compile(rf"(?![+-]?[0-9]*\.?[0-9]+\Z){FORMULA_START}")  # a signed number is safe
NEEDS_QUOTES = re.compile('[",\r\n]')


class Wide(NamedTuple):
    """A matrix with a row per node: one field called `name` in .npy, and a column per header elsewhere."""

    name: str
    headers: Sequence[str]
    values: np.ndarray


def prediction_columns(
    graph: Graph, probabilities: np.ndarray, class_names: tuple[str, ...], multi_label: bool, split: Split | None = None
) -> Columns:
    """id, prediction and confidence; label if the graph has labels; split if one is given."""
    # A multi-label prediction is right only if every class is, so its confidence is the product over them.
    sure = np.maximum(probabilities, 1 - probabilities).prod(axis=1) if multi_label else probabilities.max(axis=1)
    columns = {
        "id": graph.id_texts,
        "prediction": class_texts(predicted(probabilities, multi_label), class_names),
        "confidence": sure,
    }
    if graph.labels is not None:
        columns["label"] = class_texts(graph.labels, graph.class_texts)
    if split is not None:
        columns["split"] = np.full(graph.num_nodes, "", dtype=object)
        for name, nodes in split.parts().items():
            columns["split"][nodes] = name
    return columns


def class_texts(
    classes: np.ndarray, class_names: tuple[str, ...], join: Callable[[list[str]], Any] = ";".join
) -> np.ndarray:
    """A name for each class number (N,), or the joined names for each row of indicators (N, C)."""
    if classes.ndim == 1:
        return np.array([*class_names, ""], dtype=object)[classes]  # UNLABELLED is -1, which picks the blank
    bits = np.ascontiguousarray(np.packbits(classes == 1, axis=1))
    _, firsts, codes = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True)
    names = np.array(class_names, dtype=object)
    return np.fromiter((join(names[row == 1].tolist()) for row in classes[firsts]), object, len(firsts))[codes]


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise MindGCNError(f"Cannot tell the format of {path} from its name. End it in {', '.join(_WRITERS)}.")


def write_table(path: Path, columns: Columns, wide: Sequence[Wide] = ()) -> None:
    check_table_name(path)
    with atomic_path(path) as staged:
        _WRITERS[path.suffix.lower()](staged, columns, wide)


def _write_csv(path: Path, columns: Columns, wide: Sequence[Wide]) -> None:
    columns = _spread(columns, wide)
    few = len(columns) * len(columns["id"]) <= FEW_CELLS
    with path.open("wb") as file:
        file.write(f"{','.join(_csv_cells(list(columns)))}\n".encode())
        for rows in _row_slices(columns):
            chunk = {
                name: _csv_cells(values[rows].tolist()) if values.dtype == object else values[rows]
                for name, values in columns.items()
            }
            if few:
                line = ",".join("%s" if isinstance(cells, list) else f"%.{DECIMALS}f" for cells in chunk.values())
                file.write("".join(f"{line % row}\n" for row in zip(*chunk.values(), strict=True)).encode())
            else:
                _frame(chunk).write_csv(file, include_header=False, quote_style="never", float_precision=DECIMALS)


def _csv_cells(texts: list[str]) -> list[str]:
    """Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would run it."""
    joined = "\0" + "\0".join(texts)  # one search spares most columns a visit to each cell
    if re.search(f"\0{FORMULA_START}", joined):
        texts = [f"'{text}" if FORMULA.match(text) else text for text in texts]
    if NEEDS_QUOTES.search(joined):
        texts = ['"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text for text in texts]
    return texts


def _write_parquet(path: Path, columns: Columns, wide: Sequence[Wide]) -> None:
    columns = _spread(columns, wide)
    table = _frame({name: values.tolist() if values.dtype == object else values for name, values in columns.items()})
    with path.open("wb") as file:
        table.write_parquet(file)


def _write_npy(path: Path, columns: Columns, wide: Sequence[Wide]) -> None:
    """A structured array, with text at a fixed width so that loading it needs no pickle."""
    fields = {name: values.astype(str) if values.dtype == object else values for name, values in columns.items()}
    fields |= {matrix.name: matrix.values for matrix in wide}
    table = np.empty(len(fields["id"]), [(name, values.dtype, values.shape[1:]) for name, values in fields.items()])
    for name, values in fields.items():
        table[name] = values
    with path.open("wb") as file:
        np.save(file, table)


def _spread(columns: Columns, wide: Sequence[Wide]) -> Columns:
    return columns | {header: matrix.values[:, place] for matrix in wide for place, header in enumerate(matrix.headers)}


def _row_slices(columns: Columns) -> Iterator[slice]:
    rows = max(CELLS_AT_ONCE // len(columns), 1)
    return (slice(start, start + rows) for start in range(0, len(columns["id"]), rows))


def _frame(columns: dict[str, Any]) -> Any:
    import polars

    return polars.DataFrame(columns)


_WRITERS = {".csv": _write_csv, ".parquet": _write_parquet, ".npy": _write_npy}
