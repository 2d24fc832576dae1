"""Several label columns. Each is read as a single label is, and they then stand side by side in one table."""

import shlex
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..errors import MindGCNError
from ..graph import UNLABELLED, LabelColumn, Reading
from .labels import EncodedLabels


def encode_each(reading: Reading, nodes: int, encode: Callable[[Reading], EncodedLabels | None]) -> EncodedLabels:
    """`encode` gets the reading of one label column, and returns None if one of several is absent."""
    if not isinstance(reading.label, tuple):
        only = encode(reading)
        assert only is not None
        return only
    table, columns, meanings, notes = np.full((nodes, len(reading.label)), np.nan), [], [], []
    for place, name in enumerate(reading.label):
        own = reading.of_label(name)
        own = replace(own, task="numbers" if name in own.numbers else "classes" if name in own.categories else own.task)
        if one := _one_of_several(name, own, encode):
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


def _one_of_several(
    name: str, reading: Reading, encode: Callable[[Reading], EncodedLabels | None]
) -> EncodedLabels | None:
    column = shlex.quote(name)
    try:
        encoded = encode(reading)
    except MindGCNError as error:  # --task would speak for all columns
        message = str(error).replace("--task numbers", f"--numbers {column}")
        message = message.replace("--task classes", f"--categories {column}")
        raise MindGCNError(message.replace("--task labels", f"--label {column} alone with --task labels")) from error
    if encoded and encoded.values.ndim == 2:
        raise MindGCNError(
            f"The label column {name!r} holds lists of labels, and each of several columns takes one value for a node. "
            f"Give --label {column} alone, or write a column of yes and no for each label in the lists."
        )
    return encoded
