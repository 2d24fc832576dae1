"""Drawing a network's first weights, and moving weights between its parameters and NumPy."""

import math
from collections.abc import Iterable

import numpy as np

from ..framework import Tensor, ms, ops

Weights = dict[str, np.ndarray]


def glorot(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Initial weights, after Glorot & Bengio (2010)."""
    bound = math.sqrt(6 / sum(shape))
    return (random.random(shape, np.float32) * 2 - 1) * np.float32(bound)


def random_matrix(name: str, *shape: int) -> ms.Parameter:
    return ms.Parameter(glorot(shape, np.random.default_rng(np.random.randint(2**31))), name)


def zeros(name: str, width: int) -> ms.Parameter:
    return ms.Parameter(np.zeros(width, np.float32), name)


def copy_weights(parameters: Iterable[ms.Parameter]) -> Weights:
    return {parameter.name: parameter.asnumpy().copy() for parameter in parameters}  # asnumpy alone is a live view


def load_weights(parameters: Iterable[ms.Parameter], weights: Weights) -> None:
    """Give each parameter the value under its name, whether or not its Cell has been compiled."""
    for parameter in parameters:
        # Never set_data or load_param_into_net: a compiled step would carry on with the old values.
        ops.assign(parameter, Tensor(weights[parameter.name].reshape(parameter.shape), parameter.dtype)).asnumpy()
