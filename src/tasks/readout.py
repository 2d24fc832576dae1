"""The part of a network that goes from nodes to other examples. This file loads MindSpore."""

import numpy as np

from ..config import ConfigGCN
from ..framework import Tensor, nn
from ..gcn import GCN, Blocks
from ..ops.product import Stored


class Readout(nn.Cell):
    """From the GCN's vectors to the examples' outputs. The names of its parameters are stored with a model.

    A step calls it with the vectors and a dict from `Draw.for_readout`. It returns the outputs, and a term of its own
    to add to the loss.

    Attributes:
        exported_inputs: By name, a sample of each array that `exported` takes. It is empty if there is no such method.
    """

    def __init__(self, **exported_inputs: np.ndarray) -> None:
        super().__init__(auto_prefix=False)
        self.exported_inputs = exported_inputs


class WithReadout(GCN):
    """Takes the readout's tensors ahead of the GCN's arguments."""

    def __init__(self, config: ConfigGCN, input_dim: int, output_dim: int, readout: Readout) -> None:
        super().__init__(config, input_dim, output_dim)
        self.insert_child_to_cell("readout", readout)  # unlike an assignment, this leaves the parameters' names alone

    def construct(  # type: ignore[override]
        self, examples: dict, adj: Blocks, features: Stored, degrees: Tensor | None = None, seed: Tensor | None = None
    ) -> tuple:
        return self.readout(super().construct(adj, features, degrees, seed), examples)

    def exported(self, adj: Stored, features: Tensor, *for_readout: Tensor) -> Tensor:
        return self.readout.exported(super().construct(adj, features), *for_readout)


class AfterReadout(nn.Cell):
    """A target's loss or statistics, for what a readout returns."""

    def __init__(self, measure: nn.Cell, is_loss: bool) -> None:
        super().__init__(auto_prefix=False)
        self.measure, self.is_loss = measure, is_loss

    def construct(self, result: tuple, targets: Tensor) -> Tensor:
        value = self.measure(result[0], targets)
        return value + result[1] if self.is_loss else value
