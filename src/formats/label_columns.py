"""Several label columns. Each is read as a single label is, and they then stand side by side in one table."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ..errors import MindGCNError
from ..graph import UNLABELLED, LabelColumn, Reading
from .labels import EncodedLabels
from .names import find_name
from .options import Options

Encoder = Callable[..., EncodedLabels]  # of one column; it takes the reading and `ask`, as `encode_labels` does


def encode_each(columns: Mapping[str, Encoder], nodes: int, reading: Reading, options: Options) -> EncodedLabels | None:
    """The labels that `reading` names among these columns. One that has no name is under "". None without any."""
    ask, given = options.like is None and options.seeks_label, reading
    reading = reading if options.seeks_label else replace(reading, task="auto")
    if isinstance(reading.label, tuple):
        labels = _side_by_side(columns, nodes, reading, ask)
    elif (encode := columns.get(reading.label or "", columns.get(""))) is None:
        return None
    else:
        labels = encode(reading, ask=ask)
    return labels if options.seeks_label else replace(labels, reading=given, notes=())


def _side_by_side(encoders: Mapping[str, Encoder], nodes: int, reading: Reading, ask: bool) -> EncodedLabels:
    """A column that is absent is blank."""
    table, columns, meanings, notes = np.full((nodes, len(reading.names("label"))), np.nan), [], [], []
    for place, name in enumerate(reading.names("label")):
        own = reading.of_label(name)
        own = replace(own, task="numbers" if name in own.numbers else "classes" if name in own.categories else own.task)
        key = find_name(name, encoders)
        if one := key and _one_of_several(name, encoders[key], own, ask):
            if len(one.values) != nodes:
                raise ValueError(f"{name} has {len(one.values):,} values for {nodes:,} nodes")
            table[:, place] = one.values if one.values.dtype.kind == "f" else _with_nan(one.values)
            own = one.reading
            notes += [f"{name}: {note}" for note in one.notes]
        columns.append(LabelColumn(name, one.class_names if one else ()))
        meanings.append((own.task, *own.unlabelled))
    return EncodedLabels(table, (), replace(reading, label_meanings=tuple(meanings)), tuple(notes), tuple(columns))


def _with_nan(classes: np.ndarray) -> np.ndarray:
    return np.where(classes == UNLABELLED, np.nan, classes)


def _one_of_several(name: str, encode: Encoder, reading: Reading, ask: bool) -> EncodedLabels:
    column = shlex.quote(name)
    try:
        encoded = encode(reading, ask=ask)
    except MindGCNError as error:  # --task would speak for all columns
        message = str(error).replace("--task numbers", f"--numbers {column}")
        message = message.replace("--task classes", f"--categories {column}")
        raise MindGCNError(message.replace("--task labels", f"--label {column} alone with --task labels")) from error
    if encoded.values.ndim == 2:
        raise MindGCNError(
            f"The label column {name!r} holds lists of labels, and each of several columns takes one value for a node. "
            f"Give --label {column} alone, or write a column of yes and no for each label in the lists."
        )
    return encoded
