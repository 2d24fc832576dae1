"""Moving weights between a network's parameters and NumPy."""

from collections.abc import Iterable

import numpy as np

from ..framework import Tensor, ms, ops

Weights = dict[str, np.ndarray]


def copy_weights(parameters: Iterable[ms.Parameter]) -> Weights:
    return {parameter.name: parameter.asnumpy().copy() for parameter in parameters}  # asnumpy alone is a live view


def load_weights(parameters: Iterable[ms.Parameter], weights: Weights) -> None:
    """Give each parameter the value under its name, whether or not its Cell has been compiled."""
    for parameter in parameters:
        # Never set_data or load_param_into_net: a compiled step would carry on with the old values.
        ops.assign(parameter, Tensor(weights[parameter.name].reshape(parameter.shape), parameter.dtype)).asnumpy()
