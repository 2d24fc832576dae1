"""A model of named columns has to predict on any graph with those columns, also if its best inputs cannot."""

from typing import Any

from ..dataset import Dataset
from ..system.progress import log
from ..tasks.examples import Nodes
from ..tuning.trials import Trials
from .model import Model
from .scoring import Scorer

SECONDS = 30  # as `Trials.run` counts them


def fallback_model(dataset: Dataset, settings: dict[str, Any] | None) -> Model | None:
    """A second model for other graphs, if one is needed. Without `settings`, it is the first less its tied inputs."""
    has_no_columns = dataset.preparation.kind == "structure" and dataset.config.own_columns
    # It answers node by node, so only examples that are nodes can have one.
    if has_no_columns or not (dataset.preparation.is_tied_to_graph and isinstance(dataset.task.examples, Nodes)):
        return None
    given = vars(dataset.config.for_any_graph()) | (settings or {}) | {"layer": dataset.config.layer}  # not its name
    trials = Trials(dataset.graph, dataset.split, given)
    if trials.dataset.preparation.is_tied_to_graph:  # the columns were of no use
        return None
    progress = trials.run("the fallback", {}, SECONDS)
    score = f" ({trials.validation(trials.score(progress))})" if len(dataset.split.val) else ""
    log.info("Some inputs exist only on this graph. Other graphs get a fallback model without them%s.", score)
    return Scorer(trials.dataset).calibrated(Model.untrained(trials.dataset), progress)
