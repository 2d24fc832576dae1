"""An edge table of any length, read once and turned into an adjacency with a bounded number of edges in memory."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

from ...errors import MindGCNError
from ...system.chunks import GrowingArray, GrowingSparseArray, release
from ...system.progress import progress_bar
from ...system.wording import listing
from .cells import as_numbers, as_text, as_written
from .ids import natural_order, positions
from .layout import SOURCE_NAME, TARGET_NAME
from .table import ROW, Table

EDGES_AT_ONCE = 2**23
EDGE_NUMBER = re.compile(r"(?i)unnamed.*|index|(edge|row|link)[ _]?(id)?|id")


@dataclass(frozen=True)
class EdgeList:
    """`pairs` is (E, 2) codes, and `id_of_code` is each code's place in `ids`, which are in natural order."""

    ids: pl.Series
    id_of_code: np.ndarray
    pairs: np.ndarray
    weights: np.ndarray | None


def read_edges(table: Table, weight: str | None, node_ids: list[pl.Series]) -> EdgeList:
    """`node_ids` are the columns that may be the node table's id. They help to tell which columns are the ends."""
    weight = None if weight is None else table.column(weight, "--weight")
    ends = _end_columns(table, weight, node_ids)
    if unused := [column for column in table.columns if column not in (*ends, weight)]:
        table.notes.append(
            f"Edges run from {ends[0]} to {ends[1]}. Left out of {table.name}: {listing(unused)}"
            + ("." if weight else "; --weight names a column of weights.")
        )
    # The codes last as long as a series of their type.
    in_use = pl.Series([], dtype=pl.Categorical(pl.Categories.random()))
    pairs, weights, last_code = GrowingArray(), GrowingArray(), 0
    for chunk in table.chunks:
        written = pl.DataFrame([as_written(chunk[end]).str.strip_chars() for end in ends])
        if (half := written.select(pl.any_horizontal(pl.all().fill_null("") == "")).to_series().arg_true()).len():
            raise MindGCNError(
                f"{table.name}: row {chunk[ROW][half[0]]:,} names only one end of its edge. Complete or delete it."
            )
        coded = written.select(pl.all().cast(in_use.dtype).to_physical()).to_numpy(order="c")
        pairs.append(coded)
        last_code = max(last_code, int(coded.max()))
        if weight:
            weights.append(_weights(chunk[weight], chunk[ROW], table))

    by_code = (
        pl.int_range(last_code + 1, dtype=pl.UInt32, eager=True).cat.to(in_use.dtype, strict=False).cast(pl.String)
    )
    codes = by_code.is_not_null().arg_true().to_numpy()
    codes = codes[natural_order(by_code[codes])]  # threads hand out the codes in no fixed order
    id_of_code = np.zeros(len(by_code), np.int32)
    id_of_code[codes] = np.arange(len(codes))
    return EdgeList(by_code[codes].rechunk(), id_of_code, pairs.finish(), weights.finish() if weight else None)


def build_adjacency(edges: EdgeList, node_of_id: np.ndarray, nodes: int) -> sparse.csr_array:
    """Repeated edges count once, or add up their weights."""
    node_of_code = node_of_id.astype(np.int32)[edges.id_of_code]
    weighted, total = edges.weights is not None, len(edges.pairs)

    def merge(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, rows: int) -> sparse.csr_array:
        values = np.ones(len(sources), bool) if weights is None else weights  # true plus true is true
        return sparse.csr_array((values, (sources, targets)), (rows, nodes))

    # A merge sort on disk: first each run of edges is sorted by itself, then each band of rows across all runs.
    runs = []
    with progress_bar("Sorting edges", 2 * total, "edge") as bar:
        for top in range(0, total, EDGES_AT_ONCE):
            span = slice(top, top + EDGES_AT_ONCE)
            sources, targets = (node_of_code[codes] for codes in edges.pairs[span].T)
            run = merge(sources, targets, None if edges.weights is None else edges.weights[span], nodes)
            runs.append((run.indptr, _kept(run.indices, total), _kept(run.data, total)))
            release(edges.pairs)
            bar.update(len(sources))

        before_row = sum((starts.astype(np.int64) for starts, _, _ in runs), np.zeros(nodes + 1, np.int64))
        bounds = np.searchsorted(before_row, np.arange(EDGES_AT_ONCE, before_row[-1], EDGES_AT_ONCE))
        bands = GrowingSparseArray()
        for top, bottom in pairwise(np.unique([0, *bounds, nodes])):
            band_rows = np.arange(bottom - top, dtype=np.int32)
            spans = [(starts[top : bottom + 1], slice(starts[top], starts[bottom])) for starts, _, _ in runs]
            sources = np.concatenate([np.repeat(band_rows, np.diff(starts)) for starts, _ in spans])
            targets, values = (
                np.concatenate([run[part][span] for run, (_, span) in zip(runs, spans, strict=True)]) for part in (1, 2)
            )
            band = merge(sources, targets, values if weighted else None, bottom - top)
            band.eliminate_zeros()
            bands.append(band)
            bar.update(len(sources))
    return bands.finish(nodes)


def _kept(values: np.ndarray, edges: int) -> np.ndarray:
    held = GrowingArray(on_disk=edges > 2 * EDGES_AT_ONCE)
    held.append(values)
    return held.finish()


def _end_columns(table: Table, weight: str | None, node_ids: list[pl.Series]) -> list[str]:
    columns = [column for column in table.columns if column != weight]
    if len(columns) < 2:
        raise MindGCNError(
            f"{table.name} needs a column for each end of an edge, and has {listing(columns) or 'none'} alone. "
            "Separate them with commas, semicolons, tabs or spaces."
        )
    sources, targets = ([name for name in columns if pattern.fullmatch(name)] for pattern in (SOURCE_NAME, TARGET_NAME))
    if len(sources) == len(targets) == 1:
        return sources + targets
    if len(columns) > 2:
        likely = [name for name in columns if not EDGE_NUMBER.fullmatch(name)]
        columns = likely if len(likely) >= 2 else columns
    if len(columns) > 2 and node_ids:
        known = pl.concat(node_ids).unique()
        likely = [
            name for name in columns if (positions(as_text(table.head[name].head(1000)), known) >= 0).mean() > 0.5
        ]
        columns = likely if len(likely) >= 2 else columns
    if len(columns) > 20 and len(columns) >= len(table.head) - 1:
        raise MindGCNError(f"{table.name} looks like an adjacency matrix. Give --edges a table with one row per edge.")
    return columns[:2]


def _weights(cells: pl.Series, rows: pl.Series, table: Table) -> np.ndarray:
    weights = as_numbers(cells, rows, table).cast(pl.Float32).to_numpy()
    wrong = np.flatnonzero(~((weights >= 0) & (weights < np.inf)))
    if wrong.size:
        place = int(wrong[0])
        written = "no weight" if cells[place] is None else f"the weight {cells[place]}"
        raise MindGCNError(
            f"{table.name}: row {rows[place]:,} has {written}. Give a number of 0 or more, or leave out --weight."
        )
    return weights
