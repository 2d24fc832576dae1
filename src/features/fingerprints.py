"""Hashes by which a node is recognised in another file. Models store them, so they must never change."""

import hashlib
import zlib
from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from ..graph import EDGES_PER_BAND, Graph, Matrix
from ..system.chunks import row_chunks
from .lookup import chunks_of, column_of, factorize, numbers_of, plain_id

_ID_HASHES: WeakKeyDictionary[Graph, tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()


def of_texts(texts: Iterable[str]) -> np.ndarray:
    """64 bits for each."""
    digests = (hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def of_ids(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """`of_spellings` for the graph's ids. They are kept, since several steps need them."""
    if graph not in _ID_HASHES:
        _ID_HASHES[graph] = of_spellings(graph.id_texts.tolist())
    return _ID_HASHES[graph]


def of_spellings(ids: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Of each id as it is written, and in its plain spelling unless that is another one's too."""
    written = of_texts(ids)
    respelled = {place: text for place, node in enumerate(ids) if (text := plain_id(node)) != node}
    if not respelled:
        return written, written
    plain = written.copy()
    plain[list(respelled)] = of_texts(respelled.values())
    return written, np.where(repeats(plain) > 1, written, plain)


def repeats(hashes: np.ndarray) -> np.ndarray:
    """How often each one occurs."""
    _, codes, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return counts[codes]


def find(wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The first place of each wanted hash, or -1."""
    order = np.argsort(among, kind="stable")
    places = np.append(order, -1)[np.searchsorted(among[order], wanted)]
    return np.where(among[places] == wanted, places, -1) if among.size else places


def of_rows(matrix: Matrix) -> np.ndarray:
    """32 bits for each row, the same whether it is stored sparse or dense, and in float32 or float64."""
    return _mixed(_weighted_sums(matrix, _column_keys(matrix.shape[1])))


def of_values(graph: Graph, matrix: Sequence[str] | None, numbers: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    """32 bits for each node's values in these columns. `matrix` is empty for one without names, and None for none."""
    hashes = np.zeros(graph.num_nodes, np.uint32)
    if matrix is not None:
        sums, keys = [], np.zeros(0)
        for chunk in chunks_of(graph, matrix):
            keys = keys if keys.size else _column_keys(chunk.shape[1])
            sums.append(_weighted_sums(chunk, keys))
        hashes = _mixed(np.concatenate(sums))
    for name in numbers:
        hashes = joined(hashes, of_rows(numbers_of(graph, name)[:, None]))
    for name in texts:
        distinct, codes = factorize(column_of(graph, name))
        checksums = [zlib.crc32(text.encode(errors="surrogatepass")) for text in distinct]
        hashes = joined(hashes, np.array(checksums, np.uint32)[codes])
    return hashes


def of_surroundings(graph: Graph, values: np.ndarray) -> np.ndarray:
    """Of each node's `values` and degree, and those of its neighbours: one round of the Weisfeiler-Lehman scheme."""
    edges = graph.undirected
    hashes = joined(values, _mixed(np.diff(edges.indptr)))
    around = [
        sparse.csr_array((np.ones(band.nnz, np.uint32), band.indices, band.indptr), band.shape) @ hashes
        for _, band in row_chunks(edges, EDGES_PER_BAND)
    ]
    return joined(hashes, np.concatenate(around))


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _mixed(first.astype(np.uint64) << np.uint64(32) | second)


def _column_keys(width: int) -> np.ndarray:
    halves = _mixed(np.arange(2 * width)).astype(np.uint64)
    return halves[::2] << np.uint64(32) | halves[1::2] | np.uint64(1)


def _weighted_sums(matrix: Matrix, keys: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        values = (matrix if isinstance(matrix, np.ndarray) else matrix.data).astype(np.float32) + np.float32(0)  # no -0
    values[np.isnan(values)] = np.inf  # NaN has many bit patterns
    bits = values.view(np.uint32).astype(np.uint64)
    if isinstance(matrix, np.ndarray):
        return bits @ keys
    return sparse.csr_array((bits, matrix.indices, matrix.indptr), matrix.shape) @ keys


def _mixed(numbers: np.ndarray) -> np.ndarray:
    """The upper half of SplitMix64's output."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return (bits >> np.uint64(32)).astype(np.uint32)
