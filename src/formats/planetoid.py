"""The `ind.<name>.*` files of Yang et al. 2016, in which Cora, Citeseer and Pubmed are published."""

import pickle
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import UNLABELLED, Graph, Split, numbered
from . import limits
from .arrays import adjacency_from_edges, as_csr
from .damage import reading
from .download import DOWNLOADS

VALIDATION_NODES = 500


class _SparseFields:
    """Receives the fields of a pickled SciPy matrix, so that they are checked before SciPy uses them."""


class _DataUnpickler(pickle.Unpickler):
    """Builds arrays, lists and dictionaries, and calls nothing else."""

    ALLOWED: dict[tuple[str, str], Any] = {  # noqa: RUF012
        ("numpy", "dtype"): np.dtype,
        ("numpy", "ndarray"): None,  # only ever an argument of _reconstruct
        ("numpy", "_reconstruct"): lambda *_: np.empty(0),  # the stored state then sets shape and values
        ("scipy", "csr_matrix"): _SparseFields,
        ("collections", "defaultdict"): defaultdict,
        ("__builtin__", "list"): list,
        ("builtins", "list"): list,
        ("_codecs", "encode"): str.encode,  # how Python 3 writes bytes for Python 2
    }

    def find_class(self, module: str, name: str) -> Any:
        key = (module.partition(".")[0], name)
        if key not in self.ALLOWED:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which is not data, so it was not loaded")
        return self.ALLOWED[key]


def read(path: Path) -> Graph:
    """`path` is any one file of the set."""
    name = path.name.removeprefix("ind.").removesuffix(".index").rpartition(".")[0]  # as in ind.nell.0.001.graph
    files = {part: path.with_name(f"ind.{name}.{part}") for part in ("y", "allx", "ally", "tx", "ty", "graph")}
    index_file = path.with_name(f"ind.{name}.test.index")
    missing = [file.name for file in (*files.values(), index_file) if not file.exists()]
    if missing:
        raise MindGCNError(f"{path.parent} lacks {', '.join(missing)}. Put all the ind.{name}.* files there.")
    y, allx, ally, tx, ty, neighbours = map(_unpickle, files.values())
    with reading(index_file, "a list of node numbers"):
        test = np.array(index_file.read_text("utf-8-sig").split(), np.int64)
        if len(test) != len(ty):
            raise ValueError(f"it has {len(test)} for the {len(ty)} rows of {files['ty'].name}")

    # Row i of tx and ty is node test[i]. Citeseer has nodes between those, with edges but no row.
    described = np.concatenate([np.arange(len(ally)), test])
    sources = np.repeat(list(neighbours), [len(targets) for targets in neighbours.values()])
    targets = np.fromiter(chain.from_iterable(neighbours.values()), np.int64)
    count = int(max(described.max(), max(neighbours))) + 1
    limits.check_nodes(path, count, len(targets))

    rows = sparse.vstack([sparse.csr_array(allx), sparse.csr_array(tx)], format="coo")
    if rows.shape[0] != len(described):
        raise ValueError(f"the set has {rows.shape[0]} rows of features and {len(described)} of labels")
    limits.check_count(path, rows.shape[1], limits.FEATURES, "features")
    one_hot = np.vstack([ally, ty])
    labels = np.full(count, UNLABELLED, np.int32)
    labels[described] = np.where(one_hot.any(axis=1), one_hot.argmax(axis=1), UNLABELLED)
    val = np.arange(len(y), min(len(y) + VALIDATION_NODES, len(ally)))
    return Graph(
        adjacency_from_edges(sources, targets, count),
        numbered(count),
        features=as_csr(sparse.coo_array((rows.data, (described[rows.row], rows.col)), shape=(count, rows.shape[1]))),
        labels=labels,
        class_names=tuple(numbered(one_hot.shape[1])),
        splits=(Split(np.arange(len(y)), val, np.sort(test)),),
        made_up_ids=("",),
        name=name.capitalize() if name.lower() in DOWNLOADS else name,
    )


def _unpickle(file: Path) -> Any:
    with reading(file, "a Planetoid file"), file.open("rb") as stream:
        value = _DataUnpickler(stream, encoding="latin1").load()
        if not isinstance(value, _SparseFields):
            return value
        fields = vars(value)
        return as_csr(sparse.csr_array((fields["data"], fields["indices"], fields["indptr"]), shape=fields["_shape"]))
