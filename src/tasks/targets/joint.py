"""The Cells of several targets as one. This file loads MindSpore.

Targets with the same kind of loss go through it together, stacked along a middle axis, since every further Cell would
add to the time of compiling and of each step.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...framework import Tensor, ms, nn, ops
from ...metrics import Loss
from .objectives import BINS, Affine, Deviance, Errors, MarginHistogram, Sinh, SquaredLoss, bin_of, statistics_size

# The Cells that take a middle axis, with the constants in which their targets differ.
STACKABLE: dict[type, tuple[str, ...]] = {
    Loss: (),
    SquaredLoss: (),
    Errors: (),
    MarginHistogram: (),
    Deviance: ("factor",),
    Affine: ("factor", "offset"),
    Sinh: ("lowest", "highest", "half"),
}


class Member(NamedTuple):
    """One target's two Cells, and its columns among the outputs and the targets of all."""

    loss: nn.Cell
    statistics: nn.Cell
    outputs: slice
    targets: slice


def joint_objective(members: Sequence[Member]) -> tuple[nn.Cell, nn.Cell, list[slice]]:
    """The loss, the statistics, and where each member's lie among those. The sums of any further targets come last."""
    groups: dict[object, list[int]] = {}
    for place, (loss, statistics, *spans) in enumerate(members):
        kind = type(loss), type(statistics), *(span.stop - span.start for span in spans)
        groups.setdefault(kind if {*kind[:2]} <= STACKABLE.keys() else place, []).append(place)
    losses, measures, found, end = [], [], dict[int, slice](), 0
    for places in groups.values():
        own = [members[place] for place in places]
        size = statistics_size(own[0].statistics, *(span.stop - span.start for span in own[0][2:]))
        found |= {place: slice(end, end := end + size) for place in places}
        losses.append(_Group([member.loss for member in own], own))
        measures.append(_Group([member.statistics for member in own], own))
    return _JointLoss(losses), _JointStatistics(measures, members[-1].targets.stop), [found[at] for at in sorted(found)]


class _Group(nn.Cell):
    """Like Cells, each on its member's columns."""

    def __init__(self, cells: Sequence[nn.Cell], members: Sequence[Member]) -> None:
        super().__init__()
        self.measure, self.count = _stacked(cells) if cells[1:] else cells[0], len(cells)
        self.outputs = Tensor(np.r_[tuple(member.outputs for member in members)], ms.int32)
        self.targets = Tensor(np.r_[tuple(member.targets for member in members)], ms.int32)

    def construct(self, outputs: Tensor, targets: Tensor) -> Tensor:
        shape = (outputs.shape[0], self.count, -1) if self.count > 1 else (outputs.shape[0], -1)
        own, wanted = ops.gather(outputs, self.outputs, 1), ops.gather(targets, self.targets, 1)
        return self.measure(own.reshape(shape), wanted.reshape(shape))

    def disagreement(self, samples: Tensor, temperature: float, squared: bool) -> Tensor:
        rows = ops.gather(samples, self.outputs, 2).reshape(samples.shape[0], samples.shape[1] * self.count, -1)
        return self.measure.disagreement(rows, temperature, squared) * self.count


class _JointLoss(nn.Cell):
    def __init__(self, groups: list[_Group]) -> None:
        super().__init__()
        self.groups, self.count = nn.CellList(groups), sum(group.count for group in groups)

    def construct(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return ops.addn([group(outputs, targets) for group in self.groups])

    def disagreement(self, samples: Tensor, temperature: float, squared: bool = True) -> Tensor:
        return ops.addn([group.disagreement(samples, temperature, squared) for group in self.groups]) / self.count


class _JointStatistics(nn.Cell):
    def __init__(self, groups: list[_Group], used: int) -> None:
        super().__init__()
        self.groups, self.used = nn.CellList(groups), used

    def construct(self, outputs: Tensor, targets: Tensor) -> Tensor:
        found = [group(outputs, targets).reshape(-1) for group in self.groups]
        found.append(ops.sum(targets[:, self.used :], 0))
        return ops.concat(found)


class _MarginHistograms(nn.Cell):
    """A `MarginHistogram` for each target, with a zero in place of the accuracy, which no epoch of several reports."""

    def __init__(self, cells: Sequence[nn.Cell]) -> None:
        super().__init__()
        self.leads = Tensor(np.array([cell.lead.asnumpy()[:, 0] for cell in cells]))
        self.first_bins, self.count = Tensor(np.arange(len(cells)) * BINS, ms.int32), len(cells)

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        bins = bin_of(ops.sum(logits * self.leads, -1)) + self.first_bins
        sums = ops.unsorted_segment_sum(targets.reshape(-1, 2), bins.reshape(-1), self.count * BINS)
        return ops.concat([ops.zeros((self.count, 1), ms.float32), sums.reshape(self.count, -1)], 1)


def _stacked(cells: Sequence[nn.Cell]) -> nn.Cell:
    """The first, with the constants of all."""
    if isinstance(first := cells[0], MarginHistogram):
        return _MarginHistograms(cells)
    for name in STACKABLE[type(first)]:
        values = Tensor([[getattr(cell, name)] for cell in cells], ms.float32)
        setattr(first, name, values)
    for name in first.name_cells():
        _stacked([getattr(cell, name) for cell in cells])
    return first


class SideBySide(nn.Cell):
    """For an export: each Cell on its own columns of the outputs."""

    def __init__(self, cells: Sequence[nn.Cell], spans: Sequence[slice]) -> None:
        super().__init__()
        self.parts, self.spans = nn.CellList(list(cells)), tuple((span.start, span.stop) for span in spans)

    def construct(self, outputs: Tensor) -> Tensor:
        return ops.concat([self.parts[at](outputs[..., span[0] : span[1]]) for at, span in enumerate(self.spans)], 1)
