"""What can be wrong with a layer of the user's own, each told in one line that points to their code."""

import ast
import inspect
import linecache
import os
import re
import textwrap
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..config import layer_name
from ..errors import MindGCNError
from ..framework import ms, nn

ARGUMENTS = ("sources", "targets", "weights", "features")


def built(layer: Any, in_dim: int, out_dim: int) -> nn.Cell:
    """The user's Cell, unless it shows a fault before it has run."""
    if isinstance(layer, nn.Cell) or not _takes(layer, 2):
        raise MindGCNError(
            "layer must be a class that is built as Layer(feature_in_dim, feature_out_dim). Give the class itself, "
            "and fix any further arguments with functools.partial."
        )
    with failures_of(layer):
        cell = layer(in_dim, out_dim)
    if fault := next(_faults(cell), None):
        raise MindGCNError(f"{layer_name(layer)} {fault}.")
    return cell


def place_of(cell: Any) -> str:
    """Where the construct of a Cell, or of its class, begins. Empty if the user did not write it."""
    code = getattr(inspect.unwrap(getattr(cell, "construct", cell)), "__code__", None)
    return _place(code.co_filename, code.co_firstlineno) if code and not _is_library(code.co_filename) else ""


@contextmanager
def failures_of(layer: Any) -> Iterator[None]:
    """Around code that runs the user's layer, if there is one."""
    if layer is None:
        yield
        return
    try:
        with _without_compiler_log():
            yield
    except (MindGCNError, MemoryError):
        raise
    except Exception as error:
        # Python's traceback knows the line if the code ran eagerly, and the compiler's message if not.
        lines = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
        lines += [(file, int(number)) for file, number in re.findall(r"In file (.+?):(\d+)", str(error))]
        places = [_place(file, number) for file, number in lines if not _is_library(file)]
        cause = next((line.strip() for line in str(error).splitlines() if line.strip(" -")), "").rstrip(".")
        place = places[-1] if places else place_of(getattr(layer, "func", layer))
        hint = "" if places else " It must work for any numbers of nodes and edges, and no shape may depend on values."
        raise MindGCNError(f"{layer_name(layer)} failed{place}: {type(error).__name__}: {cause}.{hint}") from None


def _faults(cell: Any) -> Iterator[str]:
    if not isinstance(cell, nn.Cell):
        yield "is not a Cell. Derive it from mindspore.nn.Cell"
    if type(cell).construct is nn.Cell.construct or not _takes(cell.construct, len(ARGUMENTS)):
        yield f"needs the method construct(self, {', '.join(ARGUMENTS)}){place_of(cell)}"
    if not cell.trainable_params():
        yield "has nothing to learn. Make its Parameters and Cells attributes of self, or put them in an nn.CellList"
    for parameter in cell.get_parameters():
        if parameter.dtype != ms.float32:
            yield f"has the parameter {parameter.name} in {parameter.dtype}. Make it float32"
    for _, part in cell.cells_and_names():
        if place_of(part):
            yield from _faults_in_source(inspect.unwrap(part.construct))
        elif re.match("Dropout|BatchNorm", type(part).__name__):
            # A layer is never put in training mode, since one compiled step holds both training and validation.
            yield f"holds an nn.{type(part).__name__}, which would stay off. Use the settings dropout and norm instead"


def _faults_in_source(construct: Any) -> Iterator[str]:
    """The compiler gives no line for these, or no error at all."""
    try:
        lines, first = inspect.getsourcelines(construct)
        nodes = ast.walk(ast.parse(textwrap.dedent("".join(lines))))
    except (OSError, SyntaxError):
        yield "has no source that MindSpore can compile. Define it in a file or a notebook, and indent all its lines"
        return
    for node in nodes:
        place = _place(construct.__code__.co_filename, first + getattr(node, "lineno", 1) - 1)
        if isinstance(node, ast.Try | ast.Import | ast.ImportFrom):
            yield f"has a statement that MindSpore cannot compile{place}. Move it out of construct"
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield f"sets an attribute{place}, which stops the gradient. Use a local variable"
        elif isinstance(node, ast.Attribute) and node.attr in ("asnumpy", "numpy"):
            yield f"converts to NumPy{place}, which stops the gradient. Use mindspore.ops"
        elif isinstance(node, ast.Attribute) and ast.unparse(node) in ("self.training", "ops.dropout"):
            yield f"cannot tell training from prediction{place}. Use the settings dropout and input_dropout instead"


@contextmanager
def _without_compiler_log() -> Iterator[None]:
    """If MindSpore was imported before mindgcn, it also prints each error at length, and no setting stops that."""
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _takes(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def _place(file: str, number: int) -> str:
    return f" in {file}, line {number} (`{linecache.getline(file, number).strip()}`)"


def _is_library(file: str) -> bool:
    folders = Path(__file__).parents[1], Path(ms.__file__).parents[1], Path(inspect.__file__).parent
    return any(map(Path(file).is_relative_to, folders))
