"""How several workers share a run. Rank 0 decides everything and keeps the result; the others only add gradients.

They need share no disk, so rank 0 sends them its journal: the settings, and any state to resume from.
"""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..dataset import Dataset
from ..errors import MindGCNError
from ..graph import Graph
from ..runs.folder import RESUME
from ..runtime.device import on_device
from ..runtime.workers import Team
from ..system.progress import log
from ..tasks import split_for_task
from .loop import Diverged
from .resuming import Journal, checksum
from .seeds import train_seeds


def brief_workers(team: Team, journal: Journal) -> None:
    log.info("%d workers share the steps, with --batch_size %d.", team.size, journal.config.batch_size)
    with tempfile.TemporaryDirectory() as scratch:
        journal.save(Path(scratch, RESUME))
        team.from_first(Path(scratch, RESUME).read_bytes())


def assist_training(graph: Graph, given: dict[str, Any], team: Team) -> None:
    """The whole part of a worker other than rank 0."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, RESUME).write_bytes(team.from_first())
        journal = Journal.load(Path(scratch, RESUME), given)
    config = on_device(journal.config, graph.num_nodes)
    dataset = Dataset.of(*split_for_task(graph, config), config)
    if journal.data != checksum(dataset):
        raise MindGCNError("This worker has read other data than worker 0. Give every host the same files.")
    with suppress(Diverged):  # all workers meet it at once, and rank 0 needs time to save the best weights
        for _ in train_seeds(dataset, journal, team):
            journal.finish({})
