"""From what the source says about each node to the numbers that the model reads: fitted once, then only applied."""

from .inputs import fit_preparation
from .preparation import Preparation

__all__ = ["Preparation", "fit_preparation"]
