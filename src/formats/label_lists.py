"""Whether a label such as `a;b` or `Washington, DC` is one class or several."""

import re
from typing import TypeAlias

from ..errors import MindGCNError
from .names import MULTI_LABEL

Cell: TypeAlias = str | tuple[str, ...]

BRACKETED = re.compile(r"""\[([^\[\]]*)\]|[({](['"].*['"],?)[)}]""")
ENTITY = re.compile(r"&#?\w+;")  # as in R&amp;D, whose semicolon joins nothing


def classes_of_cells(cells: list[Cell], task: str, where: str, *, ask: bool) -> list[list[str]]:
    """The class names in each cell. A cell is text, or a list that was given as such."""
    texts = {cell.strip() for cell in cells if isinstance(cell, str)} - {""}
    bracketed = all(BRACKETED.fullmatch(text) for text in texts if "," in text)
    plain = {text for text in texts if not (bracketed and BRACKETED.fullmatch(text))}
    marks = "" if task == "classes" else _joining_marks(plain, where, stated=task == MULTI_LABEL, ask=ask)

    def pieces(cell: Cell) -> list[str]:
        if isinstance(cell, tuple):
            return list(cell)
        if bracketed and (listed := BRACKETED.fullmatch(cell.strip())):
            inside = listed[1] or listed[2] or ""
            spaced = "," not in inside and re.fullmatch(r"[\d. ]+|('[^' ]*' ?)+", inside)  # as NumPy prints a list
            items = [piece.strip(" '\"") for piece in inside.split(None if spaced else ",")]
            return [cell] if task == "classes" and len(items) > 1 and not set(items) <= {"0", "1"} else items
        return _split(cell, marks)

    return [[re.sub(r"^(-?\d+)\.0*$", r"\1", _unexponented(piece.strip())) for piece in pieces(cell)] for cell in cells]


def _unexponented(text: str) -> str:
    """NumPy saves the class 2 as 2.000000000000000000e+00."""
    return str(float(text)) if re.fullmatch(r"-?\d\.\d+e[-+]\d\d", text) else text


def _split(text: str, marks: str) -> list[str]:
    if not marks:
        return [text]
    hidden = ENTITY.sub(lambda entity: entity[0].replace(";", "\0"), text)
    return [piece.replace("\0", ";").strip() for piece in re.split(f"[{marks}]", hidden)]


def _joining_marks(texts: set[str], where: str, *, stated: bool, ask: bool) -> str:
    """The marks between the classes of one node. They join only where the pieces combine in more than one way."""
    marks = ";|" if any(len(_split(text, ";|")) > 1 for text in texts) else ","
    lists = {text: [piece for piece in _split(text, marks) if piece] for text in sorted(texts)}
    joined = {text: pieces for text, pieces in lists.items() if len(pieces) > 1}
    if stated or not joined:
        return marks if stated or marks != "," else ""
    alone = {pieces[0] for pieces in lists.values() if len(pieces) == 1}
    free = alone | ({pieces[0] for pieces in joined.values()} & {p for pieces in joined.values() for p in pieces[1:]})
    if marks == ",":
        if all(re.fullmatch(r"[^a-zA-Z,]*,[^a-zA-Z,]*", text) for text in joined):  # these may be decimal commas
            free = free if all(alone.issuperset(pieces) for pieces in joined.values()) else set()
        if all(free.issuperset(pieces) for pieces in joined.values()):
            return marks
        doubtful = [text for text, pieces in joined.items() if len(free.intersection(pieces)) > 1]
    else:
        if any(free.intersection(pieces) for pieces in joined.values()):
            return marks
        doubtful = list(joined)  # Sport|Golf may be a path in a tree of classes
    if doubtful and ask:
        raise MindGCNError(
            f"{where}: {doubtful[0]!r} may be one class or several. "
            "Give --task classes if it is one, or --task labels if it is several."
        )
    return ""
