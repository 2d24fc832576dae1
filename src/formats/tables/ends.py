"""Which two columns of an edge table are the ends of its edges."""

from collections.abc import Sequence
from itertools import combinations

import polars as pl

from ...errors import MindGCNError
from ...graph import Reading
from ...system.wording import listing
from ..names import EDGE_DETAIL_NAME, ID_NAME, INDEX_NAME, is_plain_end, named_pairs
from .cell_values import as_text
from .ids import as_ids, positions
from .kind_words import kind_in, kind_named_by
from .table import Table

SAMPLE_ROWS = 100_000
MOST_GRADES = 21  # a rating from -10 to 10
MOST_COLUMNS = 200  # a table with more is searched by the names of its columns alone
DATE = r"^(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})($|[ T])"

Ends = tuple[str, str]


def find_ends(
    table: Table,
    stated: Reading,
    columns: list[str],
    known: list[tuple[str | None, str | None]],
    node_ids: list[pl.Series],
) -> Ends:
    """`columns` are those in question, `known` the ends of other edge tables, and `node_ids` may be the nodes' ids."""
    source, target = (
        None if name is None else table.column(name, flag)
        for name, flag in ((stated.source, "--source"), (stated.target, "--target"))
    )
    if source and target:
        if source == target:
            raise MindGCNError(f"Both --source and --target name {source!r}. Give the two ends of an edge.")
        return source, target
    if len(columns) < 2:
        raise MindGCNError(
            f"{table.name} needs a column for each end of an edge, and has {listing(columns) or 'none'} alone. "
            "Separate them with commas, semicolons, tabs or spaces."
        )
    for start, end in ((name and table.find(name) for name in pair) for pair in known):
        if start in columns and end in columns and source in (None, start) and target in (None, end):
            return str(start), str(end)
    pair = _only_pair(table, columns, node_ids)
    if pair and (source or target) in (None, *pair):
        return pair[::-1] if source == pair[1] or target == pair[0] else pair
    shown = columns if table.has_header else [name.removeprefix("column_") for name in columns]
    raise MindGCNError(
        f"{table.name}: more than one pair of its columns may be the ends of an edge. Name them with --source and "
        f"--target, from: {listing(shown)}. If it is not a list of edges, give --edge_format."
    )


def ends_naming_kinds(table: Table, kinds: Sequence[str], ignored: tuple[str, ...]) -> Ends | None:
    """The two columns that are named after kinds of node, if just two are."""
    named = [name for name in table.columns if table.has_header and name not in ignored and kind_named_by(name, kinds)]
    if len(named) != 2 or kind_named_by(named[0], kinds) == kind_named_by(named[1], kinds):
        return None
    return named[0], named[1]


def may_hold_ids(cells: pl.Series) -> bool:
    """Fractions, dates and the attributes that networkx writes are no ids."""
    if cells.dtype.is_temporal() or cells.dtype.is_nested() or cells.dtype == pl.Boolean:
        return False
    text = as_text(cells)
    text = text.filter(text != "")
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    is_fraction = not numbers.has_nulls() and (numbers % 1 != 0).any()
    return not len(text) or not (is_fraction or text.str.contains(DATE).all() or text.str.contains(r"^\{|[:}]$").all())


def _only_pair(table: Table, columns: list[str], node_ids: list[pl.Series]) -> Ends | None:
    """The pair that the names, the cells and the node table leave, if they leave exactly one."""
    if len(columns) == 2:
        return next(iter(named_pairs(columns)), (columns[0], columns[1]))
    if len(columns) > MOST_COLUMNS:
        columns = list(filter(is_plain_end, columns))
    # The start of a sorted table has few of its ids.
    sample = table.head.gather_every(len(table.head) // SAMPLE_ROWS + 1)
    ids = {name: as_ids(sample[name]) for name in columns if _is_candidate(sample[name], columns.index(name), table)}
    known = pl.concat(node_ids) if node_ids else None
    shares = {
        name: (positions(cells, known) >= 0).sum() / len(cells)
        for name, cells in ids.items()
        if known is not None and len(cells)
    }
    of_nodes = [name for name, share in shares.items() if share]
    rivals = of_nodes if len(of_nodes) >= 2 else list(ids)

    pairs = named_pairs(list(ids))
    pairs = [pair for pair in pairs if set(pair) <= set(rivals)] or pairs
    plain = [pair for pair in pairs if all(map(is_plain_end, pair))]
    if len(plain) == 1:
        return plain[0]
    if pairs:  # names such as start and end may also be the times of an edge between two other columns
        return pairs[0] if len(pairs) == 1 and len(set(rivals) - set(pairs[0])) < 2 else None
    if len(ids) < 2:
        return None
    keys = [name for name in ids if ID_NAME.search(name) and kind_in(name)]
    if len(keys) == 2 and all(name in keys or _is_detail(name, shares.get(name, 0), ids[name]) for name in ids):
        return keys[0], keys[1]
    first, second, *others = ids
    are_measures = (_is_measure(ids[name], ids[first], ids[second], shares.get(name, 0)) for name in others)
    if others and first in rivals and all(are_measures):
        return first, second
    if len(rivals) == 2:
        is_sure = rivals == [first, second] or min(shares[name] for name in rivals) > 0.5
        return (rivals[0], rivals[1]) if is_sure else None
    # Ends share values, since a node that starts one edge ends another.
    values = {name: set(ids[name].unique().to_list()) - {""} for name in rivals}
    sharing = [(one, other) for one, other in combinations(rivals, 2) if not values[one].isdisjoint(values[other])]
    if sharing == [(first, second)] and all(len(values[name]) < len(values[second]) for name in rivals[2:]):
        return first, second
    return None


def _is_detail(name: str, share_of_nodes: float, cells: pl.Series) -> bool:
    """Beside author_id and paper_id: a column named neither as an id nor by a role, that holds no node's name."""
    names_nodes = share_of_nodes > 0 and cells.cast(pl.Int64, strict=False).has_nulls()
    return bool(kind_in(name)) and not ID_NAME.search(name) and not names_nodes


def _is_measure(cells: pl.Series, first: pl.Series, second: pl.Series, share_of_nodes: float) -> bool:
    """After two columns of ids: a grade such as a rating, a Unix time, or a count where the ids are words."""
    if ID_NAME.search(cells.name) or (first.is_unique().all() and not first.cast(pl.Int64, strict=False).has_nulls()):
        return False  # the first column may number the rows
    numbers, *ends = (each.cast(pl.Int64, strict=False) for each in (cells.filter(cells != ""), first, second))
    is_grade = cells.n_unique() <= min(MOST_GRADES, first.n_unique() / 4, second.n_unique() / 4)
    if numbers.has_nulls():
        return is_grade and not share_of_nodes
    is_time = (numbers >= 10**8).all() and not any((each >= 10**8).any() for each in ends)
    are_words = all(each.null_count() == len(each) for each in ends)
    return is_grade or (not share_of_nodes and (is_time or are_words))


def _is_candidate(cells: pl.Series, place: int, table: Table) -> bool:
    if EDGE_DETAIL_NAME.fullmatch(cells.name) or not may_hold_ids(cells):
        return False
    text = as_text(cells)
    numbers_rows = INDEX_NAME.fullmatch(cells.name) and text.is_unique().all() and text.str.contains(r"^\d+$").all()
    is_constant = place >= 2 and len(text) >= 10 and text.n_unique() == 1 and not is_plain_end(cells.name)
    return not (numbers_rows or is_constant or (table.has_header and (text == "").sum() > len(text) / 2))
