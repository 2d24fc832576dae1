"""An edge table of any length, read once and turned into an adjacency with a bounded number of edges in memory."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from ...errors import MindGCNError
from ...graph import merged
from ...system.chunks import GrowingArray, GrowingSparseArray, release
from ...system.progress import progress_bar
from .. import limits
from .cell_values import as_numbers, as_text, as_written, factorized, numbers_rows, own_copy
from .edge_columns import EdgeColumns, read_edge_columns
from .edge_formats import EdgeSource
from .ids import as_ids, check_exact, natural_order
from .table import ROW, Table
from .times import Times, read_times

EDGES_AT_ONCE = 2**23
MOST_RELATIONS = 500


class EdgeDetails(NamedTuple):
    """What one table says beside the ends and weights of its edges.

    Attributes:
        names: Of its relations: the values in its column of those, or else the table's own name.
        places: Each edge's place in `names`, or one place for all.
    """

    size: int
    times: Times | None
    names: list[str]
    places: np.ndarray
    columns: EdgeColumns


@dataclass(frozen=True)
class EdgeList:
    """The edges of several tables, one table after the other.

    Attributes:
        tables: With the roles of their columns.
        ids: In natural order.
        id_of_code: Each code's place in `ids`.
        pairs: (E, 2) codes.
        details: For each table.
    """

    tables: list[EdgeSource]
    ids: pl.Series
    id_of_code: np.ndarray
    pairs: np.ndarray
    weights: np.ndarray | None
    details: list[EdgeDetails]

    @property
    def by_position(self) -> bool:
        return all(each.by_position for each in self.tables)

    @property
    def id_type(self) -> pl.DataType:
        types = [each.table.head[end].dtype for each in self.tables for end in each.ends or ()]
        return next((dtype for dtype in types if not dtype.is_numeric()), types[0])

    def rows_of(self, table: int) -> slice:
        first = sum(each.size for each in self.details[:table])
        return slice(first, first + self.details[table].size)

    def ids_at(self, table: int, side: int) -> np.ndarray:
        """The places in `ids` of those at the start (0) or the end (1) of that table's edges."""
        return np.flatnonzero(np.bincount(self.id_of_code[self.pairs[self.rows_of(table), side]]))


def read_edges(tables: list[EdgeSource], *, strict: bool) -> EdgeList:
    """The roles of these tables' columns are known. Without `strict`, as before a prediction, a time may be blank."""
    # The codes last as long as a series of their type.
    in_use = pl.Series([], dtype=pl.Categorical(pl.Categories.random()))
    weighted = any(each.weight for each in tables)
    pairs, weights, last_code = GrowingArray(), GrowingArray(), -1
    pairs.append(np.zeros((0, 2), np.uint32))
    weights.append(np.zeros(0, np.float32))
    details = []
    for each in tables:
        table, ends, weight = each.table, each.ends or (), each.weight
        last_code = max([last_code, *each.nodes.cast(in_use.dtype).to_physical().top_k(1)])
        roles = [ROW, *{*filter(None, (each.time, each.relation))}]
        others = [name for name in each.others if not numbers_rows(table.head, name)]
        chunks, size = list[pl.DataFrame](), 0
        for chunk in filter(len, table.chunks):
            written = _written_ends(chunk, ends, table)
            coded = written.select(pl.all().cast(in_use.dtype).to_physical()).to_numpy(order="c")
            pairs.append(coded)
            last_code = max(last_code, int(coded.max()))
            if weighted:
                weights.append(
                    _weights(chunk[weight], chunk[ROW], table) if weight else np.ones(len(chunk), np.float32)
                )
            size += len(chunk)
            if size * len(others) > limits.EDGE_CELLS:
                table.notes.append(f"{table.name} is too large to keep its other columns. --ignore some of them.")
                others, chunks = [], [earlier[roles] for earlier in chunks]
            if len(kept := roles + others) > 1:
                chunks.append(pl.DataFrame([own_copy(chunk[column]) for column in kept]))
        cells, chunks = pl.concat(chunks or [pl.DataFrame()]), []
        details.append(read_details(each, cells, size, strict=strict))

    all_codes = pl.int_range(last_code + 1, dtype=pl.UInt32, eager=True)
    by_code = all_codes.cat.to(in_use.dtype, strict=False).cast(pl.String)
    codes = by_code.is_not_null().arg_true().to_numpy()
    check_exact(by_code[codes], " and ".join(each.table.name for each in tables))
    ids = as_ids(by_code[codes])
    order = natural_order(ids)  # threads hand out the codes in no fixed order
    ids = ids[order]
    is_new = (ids != ids.shift(1)).fill_null(True)  # 1 and 1.0 have a code each
    id_of_code = np.zeros(len(by_code), np.int32)
    id_of_code[codes[order]] = np.cumsum(is_new.to_numpy()) - 1
    ids = ids.filter(is_new).rechunk()
    return EdgeList(tables, ids, id_of_code, pairs.finish(), weights.finish() if weighted else None, details)


def _written_ends(chunk: pl.DataFrame, ends: tuple[str, ...], table: Table) -> pl.DataFrame:
    for end in ends:
        if chunk[end].dtype.is_float():
            check_exact(chunk[end], f"Column {end!r} of {table.name}")
    written = pl.DataFrame([as_written(chunk[end]).str.strip_chars() for end in ends])
    is_half = written.select(pl.any_horizontal(pl.all().fill_null("") == "")).to_series()
    table.refuse(is_half, chunk[ROW], "names only one end of its edge. Complete or delete it")
    return written


def read_details(source: EdgeSource, cells: pl.DataFrame, size: int, *, strict: bool) -> EdgeDetails:
    """`cells` has the columns that were kept, and lets go of each once it is read."""
    table, times, names, places = source.table, None, [source.given.relation_name], np.zeros(1, np.int32)
    if size and source.time:
        times = read_times(table.written(cells[source.time], cells[ROW]))
        problem = "so it is not known whether training may see that edge. Fill it in, or delete the row"
        table.refuse(np.isnan(times.values) & strict, cells[ROW], f"has no {source.time!r}, {problem}")
    if size and source.relation:
        text = as_text(cells[source.relation])
        table.refuse(text == "", cells[ROW], f"has no {source.relation!r}. Fill it in, or delete the row")
        values, places = factorized(text)
        if len(names := values.to_list()) > MOST_RELATIONS:
            raise MindGCNError(
                f"{table.name}: column {source.relation!r} names {len(names):,} relations, and mindgcn takes up to "
                f"{MOST_RELATIONS}. Check --relation."
            )
    others = (cells.drop_in_place(name) for name in source.others if name in cells)
    return EdgeDetails(size, times, names, places, read_edge_columns(others, table))


def renumbered(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The codes that occur, and each one's place among those. Unlike np.unique, it does not sort."""
    occurs = np.bincount(codes) > 0
    return np.flatnonzero(occurs), (occurs.cumsum(dtype=np.int32) - 1)[codes]


def build_adjacency(edges: EdgeList, nodes: int) -> sparse.csr_array:
    """The codes of `edges` lead to nodes. Repeated edges count once, or add up their weights."""
    weighted, total = edges.weights is not None, len(edges.pairs)
    if not total:
        return sparse.csr_array((nodes, nodes), dtype=np.float32)
    # A merge sort on disk: first each run of edges is sorted by itself, then each band of rows across all runs.
    runs = []
    with progress_bar("Sorting edges", 2 * total, "edge") as bar:
        for top in range(0, total, EDGES_AT_ONCE):
            span = slice(top, top + EDGES_AT_ONCE)
            sources, targets = (edges.id_of_code[codes] for codes in edges.pairs[span].T)
            run = merged(sources, targets, None if edges.weights is None else edges.weights[span], (nodes, nodes))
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
            band = merged(sources, targets, values if weighted else None, (bottom - top, nodes))
            band.eliminate_zeros()
            bands.append(band)
            bar.update(len(sources))
    return bands.finish(nodes)


def _kept(values: np.ndarray, edges: int) -> np.ndarray:
    held = GrowingArray(on_disk=edges > 2 * EDGES_AT_ONCE)
    held.append(values)
    return held.finish()


def _weights(cells: pl.Series, rows: pl.Series, table: Table) -> np.ndarray:
    weights = as_numbers(table.written(cells, rows)).cast(pl.Float32).to_numpy()

    def problem(place: int) -> str:
        written = "no weight" if cells[place] is None else f"the weight {cells[place]}"
        return f"has {written}. Give a number of 0 or more, or leave out --weight"

    table.refuse(~((weights >= 0) & (weights < np.inf)), rows, problem)
    return weights
