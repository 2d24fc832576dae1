"""The `.content` and `.cites` files in which the LINQS group publishes its citation graphs."""

from pathlib import Path

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import Graph
from .arrays import adjacency_from_edges, graph_from_arrays
from .damage import reading
from .options import Options
from .text import read_text


def read(path: Path, options: Options) -> Graph:
    """`path` is either file. A line of content is `id features... label`, and a citation is `cited citing`."""
    ids, features, labels = _content(_sibling(path, ".content"))
    ends = _citations(_sibling(path, ".cites"))
    described = set(ids)
    if described.isdisjoint(ends):
        raise ValueError("no citation names a paper of the .content file")
    undescribed = [node for node in dict.fromkeys(ends) if node not in described]
    ids += undescribed
    features.resize(len(ids), features.shape[1])
    position = {node: number for number, node in enumerate(ids)}
    cited, citing = np.array([position[node] for node in ends], np.int64).reshape(-1, 2).T
    note = f"{len(undescribed):,} nodes appear only in citations, and have no features or label."
    return graph_from_arrays(
        path.stem,
        adjacency_from_edges(citing, cited, len(ids)),
        features,
        labels + [""] * len(undescribed),
        options=options,
        ids=ids,
        notes=(note,) if undescribed else (),
    )


def _content(file: Path) -> tuple[list[str], sparse.csr_array, list[str]]:
    with reading(file, "lines of an id, features and a label"):
        lines, separator = _lines(file)
        widths = {number: len(line.split(separator)) for number, line in lines.items()}
        usual = np.bincount(list(widths.values()), minlength=1).argmax()
        if usual < 3:
            raise ValueError("its lines need three or more fields, between tabs or spaces")
        if odd := [number for number, width in widths.items() if width != usual]:
            raise ValueError(f"line {odd[0]} has {widths[odd[0]]} fields, and most have {usual}")
        texts = list(lines.values())
        features = np.loadtxt(texts, np.float32, None, separator, usecols=range(1, usual - 1), ndmin=2)
        ids = [line.split(separator, 1)[0].strip() for line in texts]
        return ids, sparse.csr_array(features), [line.rsplit(separator, 1)[1] for line in texts]


def _citations(file: Path) -> list[str]:
    with reading(file, "lines of two ids"):
        lines, separator = _lines(file)
        pairs = {number: line.strip().split(separator) for number, line in lines.items()}
        if odd := [number for number, pair in pairs.items() if len(pair) != 2]:
            raise ValueError(f"line {odd[0]} has {len(pairs[odd[0]])} fields, between tabs or spaces")
        return [node.strip() for pair in pairs.values() for node in pair]


def _lines(file: Path) -> tuple[dict[int, str], str | None]:
    """The lines that are not blank, by number, and their separator. Between tabs, a field may hold spaces."""
    text = read_text(file)
    lines = {number: line for number, line in enumerate(text.splitlines(), 1) if line.strip()}
    return lines, "\t" if all("\t" in line.strip() for line in lines.values()) else None


def _sibling(path: Path, suffix: str) -> Path:
    for file in path.parent.iterdir():
        if file.stem == path.stem and file.suffix.lower() == suffix:
            return file
    raise MindGCNError(f"{path.with_suffix(suffix)} is missing. Put it beside {path.name}.")
