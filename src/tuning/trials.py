"""Trying settings, on the training and validation nodes alone."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ..config import ConfigGCN, against_own_layer
from ..dataset import Dataset
from ..errors import MindGCNError
from ..graph import Graph, Split
from ..runtime.device import on_device
from ..runtime.memory import fits_whole, fitted_to_memory
from ..system.progress import progress_bar
from ..training.listeners import EpochLog
from ..training.loop import Listener, Progress, train
from ..training.trainer import Trainer
from ..training.validation import Validation
from .candidates import Settings, Traits, candidates_for, epoch_seconds, own_candidates

LEAST_STEPS = 30
USUAL_TRIALS = 30


@dataclass(frozen=True)
class Budget:
    """A search ends when either is used up. A trial that is under way at that moment is cut short."""

    trials: float
    minutes: float

    @classmethod
    def of(cls, trials: int | None = None, minutes: float | None = None) -> "Budget":
        for name, value in {"trials": trials, "minutes": minutes}.items():
            if value is not None and not 0 < value < math.inf:
                raise MindGCNError(f"{name} cannot be {value}. Give a number above 0.")
        return cls(trials or (math.inf if minutes else USUAL_TRIALS), minutes or math.inf)


class Trials:
    """One graph and split, with the settings that the user named, which override those of any trial."""

    def __init__(self, graph: Graph, split: Split, given: Settings) -> None:
        self.given = given
        self.dataset = Dataset.of(graph, split, ConfigGCN(**given))
        self.metric = self.dataset.task.target.metric

    def check_hops(self) -> None:
        config = ConfigGCN(**self.given)
        if config.hops or config.aggregates or config.spread_labels or config.position:
            return
        if self.dataset.preparation.uses_edges:
            raise MindGCNError(
                f"{self.dataset.graph.name}: --hops 0 ignores the edges, and the nodes have no columns in use, so "
                "nothing is left to learn from. Leave it out, or add --position True for inputs made from the edges."
            )

    def candidates(self) -> tuple[Traits | None, dict[str, Settings]]:
        """Those that still differ once the user's settings are in. Only those for nodes go by traits."""
        if own := own_candidates(self.dataset):
            return None, own
        traits = Traits.of(self.dataset)
        distinct: dict[ConfigGCN, tuple[str, Settings]] = {}
        for name, settings in candidates_for(traits).items():
            if self.given.get("layer") and against_own_layer(settings):
                continue
            if settings.get("norm") == "batch" and self._takes_mini_batches(settings):
                settings = settings | {"norm": "layer"}
            if self.given.get("hops") == 0:  # whoever asks to ignore the edges wants no inputs made from them
                settings = settings | {"aggregates": False, "spread_labels": False, "position": False}
                settings.pop("own_columns", None)
                name = name if name in ("paper", "no edges") else f"the network of {name}"
            if self.given.get("learn_self_loop"):
                settings = settings | {"adjacency_norm": "symmetric"}
            config = replace(ConfigGCN(**settings | self.given), split_file=None)  # a data frame has no hash
            if (config.spread_labels and config.hops) or (config.input_norm and not config.propagates_first):
                continue
            if not (config.batch_size and config.needs_whole_graph) or not distinct:
                distinct.setdefault(config, (name, settings))
        return traits, dict(distinct.values())

    def _takes_mini_batches(self, settings: Settings) -> bool:
        config = on_device(ConfigGCN(**settings | self.given), self.dataset.graph.num_nodes)
        return not fits_whole(self.dataset, config) if config.batch_size is None else config.batch_size > 0

    def prepare(self, settings: Settings) -> tuple[Dataset, str]:
        """The data set for these settings, with nothing left at auto, and a sentence on its memory."""
        config = on_device(ConfigGCN(**settings | self.given), self.dataset.graph.num_nodes)
        self.dataset = self.dataset.with_config(config)
        config, sentence = fitted_to_memory(self.dataset, config)
        self.dataset = self.dataset.with_config(config)
        return self.dataset, sentence

    def affordable_epochs(self, settings: Settings, seconds: float) -> int:
        dataset, _ = self.prepare(settings)
        config = dataset.config
        least = math.ceil(LEAST_STEPS / dataset.steps_per_epoch)
        return min(config.epochs, max(least, int(seconds / epoch_seconds(dataset, config))))

    def run(self, name: str, settings: Settings, seconds: float, listeners: Iterable[Listener] = ()) -> Progress:
        """Train until the settings stop it, or for about this long."""
        epochs = self.affordable_epochs(settings, seconds)
        config = replace(self.dataset.config, epochs=epochs)
        with self.started(name, self.dataset.with_config(config), epochs) as (trainer, bar):
            return train(trainer, Progress(config.seed), [bar, *listeners])

    @contextmanager
    def started(self, name: str, dataset: Dataset, epochs: int) -> Iterator[tuple[Trainer, Listener]]:
        """A trainer with new weights, and a listener that shows its progress."""
        trainer = Trainer(dataset)
        try:
            trainer.start(dataset.config.seed)
            with progress_bar(f"Trying {name}", epochs, "epoch") as bar:
                yield trainer, EpochLog(bar, lines=False)
        finally:
            trainer.close()

    def score(self, progress: Progress) -> float:
        """The exact validation score of the best weights so far, in the trial that ran last."""
        return Validation(self.dataset).score(progress.best_weights, self.metric)

    def in_words(self, score: float) -> str:
        return self.dataset.task.target.describe(self.metric).form.format(score)

    def validation(self, score: float) -> str:
        return f"validation {self.dataset.task.target.describe(self.metric).title} {self.in_words(score)}"
