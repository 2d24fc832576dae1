"""How many edges a step of training takes, and how many steps make an epoch."""

from typing import NamedTuple

MOST_EDGES = 4096  # in a step, unless `batch_size` says otherwise
HIDDEN_SHARE = 0.1  # of the training edges, at most, are hidden at once
LEAST_STEPS = 10


class Schedule(NamedTuple):
    """An epoch is a pass over the training edges or, on a large graph, over a fresh sample of them."""

    edges: int  # for each worker and step
    steps: int
    steps_per_view: int  # hiding edges takes a copy of the graph, so on a large one several steps share it

    @classmethod
    def of(cls, edges: int, batch_size: int | None, workers: int = 1) -> "Schedule":
        hidden = int(HIDDEN_SHARE * edges)
        size = max(min(batch_size or MOST_EDGES, hidden // workers), 1)
        steps = max(min(edges, LEAST_STEPS * MOST_EDGES) // (size * workers), LEAST_STEPS)
        return cls(size, steps, max(hidden // (size * workers), 1))
