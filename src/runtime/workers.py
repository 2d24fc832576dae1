"""The processes that train one model together."""

import math
import socket
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..framework import Tensor, ms, nn, ops
from . import ranks
from .device import use_device
from .memory import BATCH_SIZE


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum of every worker's values."""
        return values if self.size == 1 else ops.AllReduce()(Tensor(values.astype(np.float32))).asnumpy()

    def gradient_sum(self) -> nn.Cell | None:
        return None if self.size == 1 else _GradientSum()

    def from_first(self, message: bytes = b"") -> bytes:
        """Rank 0's message, on every worker. The others add zeros, since a sum of floats is what every device has."""
        length = self._bytes_from_first(len(message).to_bytes(8, "little"), 8)
        return self._bytes_from_first(message, int.from_bytes(length, "little"))

    def count_on_this_host(self) -> int:
        """msrun tells a worker its number on its host, but not how many are there."""
        name = zlib.crc32(socket.gethostname().encode()) % 2**24  # exact in fp32
        return int((self.total(name * (np.arange(self.size) == self.rank)) == name).sum())

    def with_batch_size(self, given: dict[str, Any], training_nodes: int) -> dict[str, Any]:
        """Several workers need mini-batches to share, also where the graph would fit whole."""
        if self.size == 1 or given.get("batch_size") is not None:
            return given
        return given | {"batch_size": min(BATCH_SIZE, math.ceil(training_nodes / self.size))}

    def check(self, config: ConfigGCN) -> None:
        if self.size > 1 and (not config.batch_size or config.needs_whole_graph):
            raise MindGCNError(
                "Workers share out mini-batches, and these settings take the whole graph (--batch_size 0, "
                "--norm batch, or --consistency or --hops above 1 with several layers). "
                "Change them, or train on one worker."
            )

    def _bytes_from_first(self, content: bytes, length: int) -> bytes:
        own = np.frombuffer(content, np.uint8) if self.rank == 0 else np.zeros(length, np.uint8)
        return self.total(own).astype(np.uint8).tobytes()


def join_team(device_target: str = "auto", device_id: int | None = None) -> Team:
    """Bind the device, and meet the other workers of msrun or of an Ascend rank table. Without any, a team of one."""
    device, _ = use_device(device_target, device_id)
    if not ranks.has_peers() or not (ranks.under_msrun() or device == "Ascend"):
        return Team()
    if device == "CPU":  # or each worker's threads spin against those of the others
        ms.runtime.dispatch_threads_num(1)
    elif device_id is not None:
        raise MindGCNError("--device_id would put every worker on one card. Leave it out: each is given its own.")
    try:
        ms.communication.init()
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0]
        raise MindGCNError(
            f"The workers cannot reach each other. Check their logs, address and port. {cause}"
        ) from error
    if ranks.under_msrun():
        ranks.end_with_scheduler()
    team = Team(ms.communication.get_rank(), ms.communication.get_group_size())
    if team.rank != ranks.rank():
        raise MindGCNError("The hosts of this job are not numbered. Give msrun --node_rank on each.")
    # HCCL links the cards at the first collective, with a short time limit. Later, rank 0 is busy choosing settings.
    ranks.on_this_host = team.count_on_this_host()
    return team


class _GradientSum(nn.Cell):
    """Sums gradients over the workers in one message, so that no two collectives can overtake each other."""

    def __init__(self) -> None:
        super().__init__()
        self.all_reduce = ops.AllReduce()

    def construct(self, gradients: tuple) -> tuple:
        total = self.all_reduce(ops.concat([gradient.reshape(-1) for gradient in gradients]))
        pieces = ops.split(total, [gradient.size for gradient in gradients])
        return tuple([pieces[index].reshape(gradients[index].shape) for index in range(len(gradients))])
