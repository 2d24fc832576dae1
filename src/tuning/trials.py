"""Trying settings, on the training and validation nodes alone."""

from collections.abc import Iterable
from dataclasses import replace

from ..config import ConfigGCN
from ..dataset import Dataset
from ..graph import Graph, Split
from ..runtime.device import on_device
from ..runtime.memory import fitted_to_memory
from ..system.progress import progress_bar
from ..training.listeners import EpochLog
from ..training.loop import Listener, Progress, train
from ..training.trainer import Trainer
from .candidates import Settings, Traits, designs_for, epoch_seconds

LEAST_STEPS = 30


class Trials:
    """One graph and split, with the settings that the user named, which override those of any trial."""

    def __init__(self, graph: Graph, split: Split, given: Settings) -> None:
        self.given = given
        self.dataset = Dataset.of(graph, split, ConfigGCN(**given))

    def designs(self) -> tuple[Traits, dict[str, Settings]]:
        """Those that still differ once the user's settings are in."""
        traits = Traits.of(self.dataset)
        distinct: dict[ConfigGCN, tuple[str, Settings]] = {}
        for name, design in designs_for(traits).items():
            if self.given.get("batch_size") and design.get("norm") == "batch":
                design = design | {"norm": "layer"}
            config = ConfigGCN(**design | self.given)
            if not (config.batch_size and config.needs_whole_graph) or not distinct:
                distinct.setdefault(config, (name, design))
        return traits, dict(distinct.values())

    def prepare(self, settings: Settings) -> tuple[Dataset, str]:
        """The data set for these settings, with nothing left at auto, and a sentence on its memory."""
        config = on_device(ConfigGCN(**settings | self.given), self.dataset.graph.num_nodes)
        config, sentence = fitted_to_memory(self.dataset, config)
        self.dataset = self.dataset.with_config(config)
        return self.dataset, sentence

    def affordable_epochs(self, settings: Settings, seconds: float) -> int:
        dataset, _ = self.prepare(settings)
        config = dataset.prepared.config
        least = -(-LEAST_STEPS * config.batch_size // len(dataset.split.train)) if config.batch_size else LEAST_STEPS
        return min(config.epochs, max(least, int(seconds / epoch_seconds(dataset, config))))

    def run(self, name: str, settings: Settings, seconds: float, listeners: Iterable[Listener] = ()) -> Progress:
        """Train until the settings stop it, or for about this long."""
        epochs = self.affordable_epochs(settings, seconds)
        config = replace(self.dataset.prepared.config, epochs=epochs)
        trainer = Trainer(self.dataset.with_config(config))
        try:
            trainer.start(config.seed)
            with progress_bar(f"Trying {name}", epochs, "epoch") as bar:
                return train(trainer, Progress(config.seed), [EpochLog(bar, lines=False), *listeners])
        finally:
            trainer.close()
