"""Which node each row belongs to. Node tables, feature tables and split files all find their ids here."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ..names import ID_NAME, INDEX_NAME, PLAIN_ID_NAME
from ..options import Options
from .ids import positions
from .node_rows import NEARLY_ALL, NodeRows
from .restarting import check_one_graph
from .table import ROW

NO_IDS = pl.Series([], dtype=pl.String)


def matching_column(
    candidates: list[pl.Series], wanted: pl.Series, where: str, *, likely: Collection[str], way_out: str
) -> pl.Series | None:
    """The one column that holds the wanted ids, or None if no column does. `likely` are names that an id may have."""
    found = {ids.name: np.count_nonzero(positions(wanted, ids) >= 0) for ids in candidates}
    fitting = [ids for ids in candidates if found[ids.name] >= min(len(wanted), len(ids)) / 2]
    fitting.sort(key=lambda ids: (-found[ids.name], not _is_named(ids, likely), _is_index(ids)))
    for rival in fitting[1:]:
        best = fitting[0]
        fits_worse = found[rival.name] < found[best.name] * (1 if found[best.name] == len(wanted) else NEARLY_ALL)
        is_better_named = _is_index(best) or (_is_named(rival, likely) and not _is_named(best, likely))
        is_row_number = _is_index(rival) and _is_named(best, likely)
        if not (rival.equals(best) or is_row_number or (fits_worse and not is_better_named)):
            raise MindGCNError(f"{where}: both {best.name!r} and {rival.name!r} may hold the node ids. {way_out}.")
    return fitting[0] if fitting else None


@dataclass
class IdFinder:
    """Finds the ids in the files of one graph. `rows_from` is the numbering of rows that was stated or settled."""

    options: Options
    likely: tuple[str, ...]
    rows_from: int | str | None = field(init=False)

    def __post_init__(self) -> None:
        self.rows_from = self.options.stated.rows_from

    def of_nodes(self, rows: NodeRows, wanted: pl.Series) -> pl.Series:
        """The ids of a node table. `wanted` are those in the edges, if any."""
        ids = self._column(rows, wanted) if len(wanted) else self._column_by_name(rows)
        if ids is not None and not ids.is_unique().all():
            check_one_graph(rows, wanted, " If the same id is always the same node, keep one row for it.")
        elif self.options.like is None and rows.stated_id is None and self.rows_from is None:
            flags = [f"--rows_from {first}" for first in _first_numbers(wanted, len(rows.cells))[:1]]
            flags = flags if ids is None else [f"--id {ids.name}"]
            check_one_graph(rows, wanted, "".join(f" If it is all one graph, give {flag}." for flag in flags))
        if ids is None:
            ids = self._numbered(rows.table.name, len(rows.cells), wanted)
            if ids is None:
                raise _mismatch(rows, wanted, None)
            rows.table.notes.append(f"No column of {rows.table.name} holds the ids, so its rows count from {ids[0]}.")
        elif rows.stated_id is None and len(rows.possible_ids) > 1 and len(wanted):
            rows.table.notes.append(f"The ids are in column {ids.name}, which matches the edges.")
        return ids

    def of_features(self, rows: NodeRows, listed: pl.Series) -> pl.Series:
        """The ids of a table of features. `listed` are those in the node table."""
        ids = self._column(rows, listed)
        return self.of_rows(rows.table.name, len(rows.cells), listed, NO_IDS) if ids is None else ids

    def of_rows(self, name: str, rows: int, listed: pl.Series | None, wanted: pl.Series) -> pl.Series:
        """Ids for rows that have none: by the order of the node table, or as the numbers that name the nodes."""
        if listed is None:
            if (ids := self._numbered(name, rows, wanted)) is None:
                raise MindGCNError(
                    f"{name} has {rows:,} rows without ids, and the edges do not name nodes by row number. "
                    "Add --nodes with one id per row, in the same order."
                )
            return ids
        firsts = _first_numbers(listed, rows)
        readings: list[int | str] = [*firsts, "table"] if rows == len(listed) else [*firsts]
        if rows == len(listed) and all(listed.equals(_counting(first, rows)) for first in firsts):
            return listed.alias(ROW)
        for choice in (self.options.stated.rows_from, self.options.remembered.rows_from):
            if choice is not None and choice in readings:
                self.rows_from = choice
                return listed.alias(ROW) if isinstance(choice, str) else _counting(choice, rows)
        by_number = " or ".join(f"--rows_from {first} if its first row is node {first}" for first in firsts)
        if rows == len(listed):
            raise MindGCNError(
                f"{name} has no ids, and the node table is not in the order of its ids. "
                f"Give {by_number}, or --rows_from table if its rows follow the node table."
            )
        raise MindGCNError(
            f"{name} has {rows:,} rows for the {len(listed):,} nodes of the node table, and no ids that match. "
            f"Give one row per node, in the same order{f', or {by_number}' if firsts else ''}."
        )

    def _column(self, rows: NodeRows, wanted: pl.Series) -> pl.Series | None:
        """None if the table has no ids."""
        name, count, candidates = rows.table.name, len(rows.cells), rows.possible_ids
        if rows.stated_id is not None:
            if not (positions(wanted, candidates[0]) >= 0).any():
                raise _mismatch(rows, wanted, candidates[0])
            return candidates[0]
        remembered = [ids for ids in candidates if ids.name == self.options.remembered.id and rows.table.has_header]
        if remembered and (positions(wanted, remembered[0]) >= 0).any():
            return remembered[0]
        by_row = self.options.stated.rows_from is not None
        ids = matching_column(candidates, wanted, name, likely=self.likely, way_out="Name the right one with --id")
        if ids is None:
            named = next((ids for ids in candidates if PLAIN_ID_NAME.fullmatch(ids.name)), None)
            if named is not None and not by_row:
                raise _mismatch(rows, wanted, named)
            return None

        firsts = _first_numbers(wanted, count)
        if firsts and _is_index(ids) and any(ids.equals(_counting(first, count)) for first in (0, 1)):
            return None  # whatever saved the table numbered its rows, and the edges may count from another number
        if not firsts or any(ids.equals(_counting(first, count)) for first in firsts):
            return ids
        leads = ids.name == next((column for column in rows.free_columns if not INDEX_NAME.fullmatch(column)), None)
        holds_all = bool((positions(wanted, ids) >= 0).all())
        if _is_named(ids, self.likely) or _is_index(ids):
            is_certain = holds_all or not _is_off_by_one(ids, wanted)
        else:
            is_certain = leads and holds_all
        if is_certain or by_row:
            return ids if is_certain else None
        raise MindGCNError(
            f"{name}: the nodes may be named by column {ids.name!r}, or by the number of their row. "
            f"Give --id {ids.name} for the column, or --rows_from {' or '.join(map(str, firsts))} for the rows."
        )

    def _column_by_name(self, rows: NodeRows) -> pl.Series | None:
        """Without edges there is nothing to match, and only its name or its place tells the column of ids."""
        candidates = [ids for ids in rows.possible_ids if not ids.str.contains(r"^-?\d*\.\d+$").any()]
        for named in (
            [ids for ids in rows.possible_ids if ids.name in (rows.stated_id, self.options.remembered.id)],
            [ids for ids in candidates if PLAIN_ID_NAME.fullmatch(ids.name)],
            [ids for ids in candidates if _is_named(ids, self.likely)],
        ):
            if len(named) == 1:
                return named[0]
        if (
            not candidates
            or self.rows_from in (0, 1)
            or (self.options.remembered.rows_from is not None and not self.options.remembered.id)
        ):
            return None
        if len(candidates) == 1 and candidates[0].name == rows.free_columns[0]:
            return candidates[0]
        raise MindGCNError(
            f"{rows.table.name}: no edges tell whether {candidates[0].name!r} holds the node ids. "
            "Name the column of ids with --id, or give --rows_from 0 if there is none."
        )

    def _numbered(self, name: str, rows: int, wanted: pl.Series) -> pl.Series | None:
        """Row numbers, if the edges name nodes by them."""
        firsts, stated = _first_numbers(wanted, rows), self.options.stated.rows_from
        if not firsts:
            return None
        if stated in (0, 1) and stated not in firsts:
            raise MindGCNError(
                f"--rows_from {stated} does not fit the {rows:,} rows of {name}, since the edges name node "
                f"{0 if stated else rows}. Give --rows_from {firsts[0]}, or check that the files belong together."
            )
        told = [
            first for first in (stated, self.options.remembered.rows_from) if isinstance(first, int) and first in firsts
        ]
        if len(firsts) > 1 and len(wanted) and not told:
            raise MindGCNError(
                f"{name} has {rows:,} rows without ids, and the edges name neither node 0 nor node {rows}. "
                "Give --rows_from 0 or --rows_from 1, for the number of the first row."
            )
        if len(wanted) and not told and (last := max(_range_of(wanted) or ())) - firsts[0] + 1 <= rows / 2:
            raise MindGCNError(
                f"{name} has {rows:,} rows without ids, and the edges name no node beyond {last:,}. If it holds "
                "several graphs that each count from the start, give each node an id that no other has, here and in "
                f"the edges. If the edges do name rows, give --rows_from {firsts[0]}."
            )
        self.rows_from = first = (told or firsts)[0]
        return _counting(first, rows)


def _is_named(ids: pl.Series, likely: Collection[str]) -> bool:
    is_likely = any(ids.name.casefold() == name.casefold() for name in likely if not name.startswith("column_"))
    return not _is_index(ids) and (is_likely or bool(ID_NAME.search(ids.name)))


def _is_index(ids: pl.Series) -> bool:
    return bool(INDEX_NAME.fullmatch(ids.name))


def _range_of(ids: pl.Series) -> tuple[int, int] | None:
    """The lowest and the highest, if all are whole numbers."""
    numbers = ids.cast(pl.Int64, strict=False)
    return None if numbers.has_nulls() else (int(numbers.to_numpy().min()), int(numbers.to_numpy().max()))


def _first_numbers(ids: pl.Series, rows: int) -> list[int]:
    """The numbers, of 0 and 1, from which that many rows may count if these ids are to name rows."""
    if not len(ids):
        return [0, 1]
    span = _range_of(ids)
    return [first for first in (0, 1) if span and first <= span[0] and span[1] < rows + first]


def _is_off_by_one(ids: pl.Series, wanted: pl.Series) -> bool:
    ours, theirs = _range_of(ids), _range_of(wanted)
    return bool(ours and theirs and ours[0] - theirs[0] == ours[1] - theirs[1] in (-1, 1))


def _counting(first: int, rows: int) -> pl.Series:
    return pl.int_range(first, rows + first, eager=True).cast(pl.String).alias(ROW)


def _mismatch(rows: NodeRows, wanted: pl.Series, named: pl.Series | None) -> MindGCNError:
    other = "the edges, which name" if rows.table.role == "nodes" else "the node table, which has"
    instead = "" if named is None else f", while {named.name!r} holds {named[0]!r}"
    firsts = _first_numbers(wanted, len(rows.cells))
    return MindGCNError(
        f"{rows.table.name} does not match {other} nodes such as {wanted[0]!r}{instead}. "
        "Check that the files belong together, and name the column of ids with --id"
        + (f", or give --rows_from {firsts[0]} if nodes are named by their row." if firsts else ".")
    )
