"""Sampled mini-batches, for a graph that does not fit in memory whole."""

import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from scipy import sparse

from ..dataset import Batch, Dataset
from ..features.prepared import ReceptiveField, padded
from ..graph import Matrix
from ..ops.cpu import packed
from ..runtime.workers import Team

AHEAD = 2  # batches that the sampler keeps ready
PROBES = 8


class MiniBatches:
    """Shuffled nodes with sampled neighbours, cut by a thread that runs ahead of the step.

    Every batch is padded to the same sizes, since a new shape would recompile the step. A step covers `batch_size`
    nodes for each worker of the team, and the weights of all workers' nodes together average the loss.
    """

    def __init__(self, dataset: Dataset, nodes: np.ndarray, training: bool, team: Team) -> None:
        self.dataset, self.nodes, self.training, self.team = dataset, nodes, training, team
        self.config = dataset.prepared.config
        self.batch_size = min(self.config.batch_size or len(nodes), math.ceil(len(nodes) / team.size))
        self._propagates = dataset.prepared.can_propagate_ahead(training)
        draws = np.random.default_rng(0)
        probes = [self._sample(draws.choice(nodes, self.batch_size, replace=False), seed) for seed in range(PROBES)]
        sizes = np.array([self._sizes(sample) for sample in probes])
        self.room = self._within_graph(sizes.max(axis=0) + 6 * sizes.std(axis=0))

    def __len__(self) -> int:
        return math.ceil(len(self.nodes) / (self.batch_size * self.team.size))

    def epoch(self, seed: int) -> Iterator[tuple[Batch, float]]:
        """Each batch, with the share of all nodes that the team covers in that step."""
        draws = np.random.default_rng(seed)
        order, stride = draws.permutation(self.nodes), self.batch_size * self.team.size
        ready: deque[Future] = deque()
        with ThreadPoolExecutor(1, thread_name_prefix="mindgcn-sampler") as sampler:
            for start in range(0, len(order), stride):
                ready.append(sampler.submit(self._batch, order[start : start + stride], int(draws.integers(2**31))))
                if len(ready) > AHEAD:
                    yield ready.popleft().result()
            while ready:
                yield ready.popleft().result()

    def _sample(self, nodes: np.ndarray, seed: int) -> ReceptiveField:
        from_layer = 1 if self._propagates else 0
        return self.dataset.prepared.field(nodes, fanout=self.config.fanout, seed=seed, from_layer=from_layer)

    def _sizes(self, sample: ReceptiveField) -> list[list[int]]:
        """Rows and stored values of the features, then of each block."""
        features = self.dataset.prepared.features
        stored = 0 if isinstance(features, np.ndarray) else int(np.diff(features.indptr)[sample.nodes].sum())
        return [[len(sample.nodes), stored], *([block.shape[0], block.nnz] for block in sample.blocks)]

    def _within_graph(self, sizes: np.ndarray) -> np.ndarray:
        room = np.ceil(sizes).astype(np.int64)
        # A block's rows are the first of its columns, so no level may have more room than the one that it reads.
        room[:, 0] = np.maximum.accumulate(np.minimum(room[::-1, 0], self.dataset.graph.num_nodes))[::-1]
        return room

    def _batch(self, shared: np.ndarray, seed: int) -> tuple[Batch, float]:
        prepared, nodes = self.dataset.prepared, shared[self.team.rank :: self.team.size]
        sample = self._sample(nodes, seed)
        sizes = np.array(self._sizes(sample))
        if (sizes > self.room).any():  # six deviations out: one more compile is better than a biased batch
            self.room = self._within_graph(np.where(sizes > self.room, sizes * 1.25, self.room))
        rows, stored = self.room.T.tolist()
        blocks = [
            prepared.store(_enlarged(block, rows[level + 1], rows[level]), self.training, stored[level + 1])
            for level, block in enumerate(sample.blocks)
        ]
        features = prepared.store(self._features(sample, rows[0], seed), self.training, stored[0])
        inputs = prepared.inputs(blocks, features, padded(sample.nodes, rows[0]))
        return self.dataset.batch(inputs, nodes, 1 / len(shared)), len(shared) / len(self.nodes)

    def _features(self, sample: ReceptiveField, rows: int, seed: int) -> Matrix:
        features, cutter = self.dataset.prepared.features, self.dataset.prepared.cutter
        if not isinstance(features, np.ndarray):
            return _enlarged(features[sample.nodes], rows, features.shape[1])
        if self._propagates:  # the outermost ring, which holds most of a batch's nodes, is then never copied
            first_block = cutter.rows(sample.nodes, self.config.fanout, seed, len(sample.blocks))
            return packed.product(_enlarged(first_block, rows, len(features)), features)
        return np.take(features, padded(sample.nodes, rows), axis=0)  # the padding repeats a row that no block reads


def _enlarged(matrix: sparse.csr_array, rows: int, columns: int) -> sparse.csr_array:
    offsets = np.pad(matrix.indptr, (0, rows - matrix.shape[0]), mode="edge")
    return sparse.csr_array((matrix.data, matrix.indices, offsets), shape=(rows, columns))
