"""A seeded graph of any size, with skewed degrees and planted classes. The default has the size of ogbn-products.

    python benchmarks/synthetic.py FOLDER [--scale 0.1]
    mindgcn convert --edges FOLDER/edges.csv --nodes FOLDER/nodes.csv --label label \\
        --split_file FOLDER/split.csv --output FOLDER/graph

`generate(Size(...))` gives the same graph as arrays, and needs only NumPy and SciPy.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

HOMOPHILY = 0.5  # the share of edges drawn inside a class
SIGNAL = 1.5  # the length of a class's centre, against noise of 1 in each feature: too little for a node alone
DEGREE_SKEW = 1.2  # σ of the log-normal degrees
CHUNK_CELLS = 2**22
PARTS = ("train", "val", "test")


@dataclass(frozen=True)
class Size:
    nodes: int = 2_400_000
    edges: int = 62_000_000  # drawn; a few repeat
    features: int = 100
    classes: int = 47
    train_share: float = 0.08
    val_share: float = 0.02
    seed: int = 0

    def scaled(self, factor: float) -> "Size":
        return replace(self, nodes=round(self.nodes * factor), edges=round(self.edges * factor))


class Arrays(NamedTuple):
    adjacency: sparse.csr_matrix  # symmetric, all ones, without self-loops
    features: np.ndarray
    labels: np.ndarray
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


def generate(size: Size) -> Arrays:
    labels, parts = _labels_and_parts(size)
    ends = tuple(np.hstack(list(_edges(size, labels))))
    one_way = sparse.csr_matrix((np.ones(len(ends[0]), bool), ends), (size.nodes, size.nodes))
    features = np.vstack(list(_features(size, labels)))
    split = (np.flatnonzero(parts == part) for part in range(len(PARTS)))
    return Arrays((one_way + one_way.T).astype(np.float32), features, labels, *split)


def write_tables(size: Size, folder: Path) -> None:
    """edges.csv, nodes.csv and split.csv, a chunk at a time. A node's id is its row in the arrays."""
    import polars as pl

    def write(name: str, chunks: Iterable[pl.DataFrame]) -> None:
        with (folder / name).open("wb") as file:
            for number, chunk in enumerate(chunks):
                chunk.write_csv(file, include_header=number == 0)

    def node_chunks() -> Iterator[pl.DataFrame]:
        top = 0
        for values in _features(size, labels):
            chunk = pl.DataFrame(values, [f"x{column}" for column in range(size.features)], orient="row")
            yield chunk.with_row_index("id", top).with_columns(label=labels[top : top + len(values)])
            top += len(values)

    labels, parts = _labels_and_parts(size)
    folder.mkdir(parents=True, exist_ok=True)
    write("edges.csv", (pl.DataFrame({"source": ends[0], "target": ends[1]}) for ends in _edges(size, labels)))
    write("nodes.csv", node_chunks())
    write("split.csv", [pl.DataFrame({"split": pl.Series(PARTS).gather(parts)}).with_row_index("id")])


def _labels_and_parts(size: Size) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng([size.seed, 0])
    labels = random.integers(size.classes, size=size.nodes, dtype=np.int32)
    cuts = np.cumsum([size.train_share, size.val_share]) * size.nodes
    return labels, np.digitize(random.permutation(size.nodes), cuts.round())


def _edges(size: Size, labels: np.ndarray) -> Iterator[np.ndarray]:
    """Chunks of shape (2, E). Each end is drawn from an urn, sorted by class, that holds busy nodes many times."""
    random = np.random.default_rng([size.seed, 1])
    copies = np.ceil(random.lognormal(1, DEGREE_SKEW, size.nodes)).astype(np.int64)
    by_class = np.argsort(labels, kind="stable").astype(np.int32)
    urn = np.repeat(by_class, copies[by_class])
    class_sizes = np.bincount(labels, copies, size.classes).astype(np.int64)
    class_starts = class_sizes.cumsum() - class_sizes
    for top in range(0, size.edges, CHUNK_CELLS):
        count = min(CHUNK_CELLS, size.edges - top)
        sources = urn[random.integers(len(urn), size=count)]
        classes, inside, place = labels[sources], random.random(count) < HOMOPHILY, random.random(count)
        targets = urn[
            np.where(inside, class_starts[classes] + place * class_sizes[classes], place * len(urn)).astype(int)
        ]
        yield np.stack([sources, targets])[:, sources != targets]


def _features(size: Size, labels: np.ndarray) -> Iterator[np.ndarray]:
    random = np.random.default_rng([size.seed, 2])
    centres = random.standard_normal((size.classes, size.features), np.float32)
    centres *= SIGNAL / np.linalg.norm(centres, axis=1, keepdims=True)
    for classes in np.array_split(labels, 1 + size.nodes * size.features // CHUNK_CELLS):
        yield (centres[classes] + random.standard_normal((len(classes), size.features), np.float32)).round(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the nodes and the edges")
    for field in fields(Size):
        parser.add_argument(f"--{field.name}", type=type(field.default), default=field.default, help="%(default)s")
    arguments = vars(parser.parse_args())
    folder, scale = arguments.pop("folder"), arguments.pop("scale")
    write_tables(Size(**arguments).scaled(scale), folder)


if __name__ == "__main__":
    main()
