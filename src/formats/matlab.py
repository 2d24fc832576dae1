"""MATLAB files, under the variable names that published graphs use."""

import math
from pathlib import Path

from scipy.io import loadmat, matlab, whosmat

from ..errors import MindGCNError
from ..graph import Graph
from . import limits
from .arrays import graph_from_arrays
from .options import Options

NAMES = {
    "adjacency": ("network", "adjacency", "adj", "a", "net", "homo"),
    "features": ("attributes", "features", "feature", "attrb", "fea", "x"),
    "labels": ("group", "labels", "label", "gnd", "y"),
}


def read(path: Path, options: Options) -> Graph:
    label = options.for_labels().label
    if matlab.matfile_version(str(path))[0] > 1:
        raise MindGCNError(f"{path} is a MATLAB 7.3 file, which is not read here. Save it with the option -v7.")
    variables = {name: (shape, kind) for name, shape, kind in whosmat(path)}
    listing = ", ".join(variables) or "nothing"
    chosen = {}
    label_roles: dict = {name: f"label {name}" for name in label} if isinstance(label, tuple) else {label: "labels"}
    roles = NAMES | {"labels": ()} if label else NAMES
    for role, wanted in (roles | {role: (name.lower(),) for name, role in label_roles.items() if name}).items():
        matches = [name for name in variables if name.lower() in wanted]
        if len(matches) > 1:
            way_out = "Pick one with --label" if role == "labels" else "Rename all but one"
            raise MindGCNError(f"{path}: each of {', '.join(matches)} could be the {role}. {way_out}.")
        if matches:
            chosen[role] = matches[0]
    if "adjacency" not in chosen:
        raise MindGCNError(f"{path} holds {listing}, and no adjacency. Name that variable `network`.")
    if absent := [name for name in options.stated.names("label") if label_roles[name] not in chosen]:
        raise MindGCNError(f"{path} has no variable {absent[0]!r}, only {listing}. Name one of those with --label.")

    size = path.stat().st_size
    for shape, kind in map(variables.__getitem__, chosen.values()):
        limits.check_nodes(path, max(shape), size)
        if kind not in ("sparse", "logical"):  # a sparse logical matrix is listed as logical
            limits.check_unpacked(path, size, math.prod(shape))
    values = loadmat(path, variable_names=list(chosen.values()))
    notes = ["Took " + ", ".join(f"{name} as the {role}" for role, name in chosen.items()) + "."]
    if unused := [name for name in variables if name not in chosen.values()]:
        notes.append(f"Left out the variables {', '.join(unused)}.")
    parts = {role: values[name] for role, name in chosen.items()}
    if isinstance(label, tuple):
        parts["labels"] = {name: parts.pop(role, None) for name, role in label_roles.items()}
    return graph_from_arrays(path.stem, options=options, notes=tuple(notes), **parts)
