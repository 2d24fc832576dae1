"""Mini-batches: the receptive fields of a sampler's nodes, cut by a thread that runs ahead of the step."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
from scipy import sparse

from ..dataset import Batch
from ..features.prepared import ReceptiveField, padded
from ..graph import Matrix
from ..ops.cpu import packed
from ..ops.product import Stored
from ..tasks.examples.results import Draw, Sampler

AHEAD = 2  # batches that the thread keeps ready
PROBES = 8


class MiniBatches:
    """Every batch is padded to the same sizes, since a new shape would recompile the step."""

    def __init__(self, sampler: Sampler, training: bool) -> None:
        self.sampler, self.training = sampler, training
        full_steps = max(len(sampler) - 1, 1)
        draws = (draw for seed in count() for draw in islice(sampler.epoch(seed), full_steps))
        sizes = np.array([self._sizes(draw, self._cut(draw)) for draw in islice(draws, PROBES)])
        self.room = self._within_graph(next(sampler.epoch(0)), sizes.max(axis=0) + 6 * sizes.std(axis=0))
        self._all_features: Stored | None = None
        self._only_batch: tuple[Batch, float] | None = None

    def __len__(self) -> int:
        return len(self.sampler)

    def epoch(self, seed: int) -> Iterator[tuple[Batch, float]]:
        """Each batch, with the share of the epoch that all workers cover in that step."""
        draws = self.sampler.epoch(seed)
        if len(self) == 1:
            batch = self._only_batch or self._batch(next(draws))
            self._only_batch = None if self.training else batch  # validation draws the same every time
            yield batch
            return
        with ThreadPoolExecutor(1, thread_name_prefix="mindgcn-sampler") as thread:
            ready = deque(thread.submit(lambda: self._batch(next(draws))) for _ in range(min(AHEAD, len(self))))
            for step in range(len(self)):
                if step + AHEAD < len(self):
                    ready.append(thread.submit(lambda: self._batch(next(draws))))
                yield ready.popleft().result()

    def _cut(self, draw: Draw) -> ReceptiveField:
        config, from_layer = draw.prepared.config, int(draw.prepared.can_propagate_ahead(self.training))
        return draw.prepared.receptive_field(
            draw.nodes, fanout=config.step_fanout, seed=draw.seed, from_layer=from_layer
        )

    def _sizes(self, draw: Draw, field: ReceptiveField) -> list[list[int]]:
        """Rows and stored values of the features, then of each block."""
        features = draw.prepared.features
        stored = 0 if isinstance(features, np.ndarray) else int(np.diff(features.indptr)[field.nodes].sum())
        return [[len(field.nodes), stored], *([block.shape[0], block.nnz] for block in field.blocks)]

    def _within_graph(self, draw: Draw, sizes: np.ndarray) -> np.ndarray:
        room = np.ceil(sizes).astype(np.int64)
        # A block's rows are the first of its columns, so no level may have more room than the one that it reads.
        room[:, 0] = np.maximum.accumulate(np.minimum(room[::-1, 0], draw.prepared.num_nodes))[::-1]
        return room

    def _batch(self, draw: Draw) -> tuple[Batch, float]:
        prepared, field = draw.prepared, self._cut(draw)
        sizes = np.array(self._sizes(draw, field))
        if (sizes > self.room).any():  # six deviations out: one more compile is better than a biased batch
            self.room = self._within_graph(draw, np.where(sizes > self.room, sizes * 1.25, self.room))
        rows, stored = self.room.T.tolist()
        blocks = [
            prepared.store(_enlarged(block, rows[level + 1], rows[level]), self.training, stored[level + 1])
            for level, block in enumerate(field.blocks)
        ]
        is_whole = len(field.nodes) == prepared.num_nodes and bool((np.diff(field.nodes) > 0).all())
        features = self._all_features if is_whole else None
        if features is None:
            features = prepared.store(self._features(draw, field, rows[0]), self.training, stored[0])
        if is_whole and not prepared.can_propagate_ahead(self.training):
            self._all_features = features
        inputs = prepared.inputs(blocks, features, padded(field.nodes, rows[0]))
        inputs = inputs if draw.for_readout is None else (draw.for_readout(), *inputs)
        return Batch(inputs, draw.targets(rows[-1])), draw.share

    def _features(self, draw: Draw, field: ReceptiveField, rows: int) -> Matrix:
        features, cutter, config = draw.prepared.features, draw.prepared.cutter, draw.prepared.config
        if not isinstance(features, np.ndarray):
            return _enlarged(features[field.nodes], rows, features.shape[1])
        if draw.prepared.can_propagate_ahead(self.training):
            # The outermost ring of neighbours, which holds most of a batch's nodes, is then never copied.
            first_block = cutter.rows(field.nodes, config.step_fanout, draw.seed, len(field.blocks))
            return packed.product(_enlarged(first_block, rows, len(features)), features)
        return np.take(features, padded(field.nodes, rows), axis=0)  # the padding repeats a row that no block reads


def _enlarged(matrix: sparse.csr_array, rows: int, columns: int) -> sparse.csr_array:
    offsets = np.pad(matrix.indptr, (0, rows - matrix.shape[0]), mode="edge")
    return sparse.csr_array((matrix.data, matrix.indices, offsets), shape=(rows, columns))
