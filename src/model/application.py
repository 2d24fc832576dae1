"""A model on one graph, once it is clear that the graph is like the one that it learned from."""

from dataclasses import dataclass, replace

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..features.prepared import PreparedGraph
from ..graph import Graph
from ..ops.turns import exclusive
from ..runs.predictions import prediction_columns
from ..runs.stored_model import StoredModel
from ..runtime.device import describe, on_device
from ..runtime.inference import Predictor
from ..system import interrupts
from ..system.progress import log
from ..system.wording import listing
from ..tasks import Task
from ..tasks.node_task import table_rows
from ..tasks.results import Columns, Encoded, Question


@dataclass(frozen=True, eq=False)
class Application:
    """`model` is the one that suits the graph. `warnings`, (N,), says what is odd about a node, if any is."""

    model: StoredModel
    graph: Graph
    warnings: np.ndarray | None = None

    @classmethod
    def of(cls, model: StoredModel, graph: Graph, allow_drift: bool) -> "Application":
        if model.fallback and not model.preparation.carries_over_to(graph):
            log.warning("%s is not the training graph, so the model's fallback for other graphs is used.", graph.name)
            model = model.fallback
        drift = model.preparation.compare(graph, uses_edges=model.config.hops > 0)
        if drift.problems:
            difference = f"{graph.name} is not like the model's training data: {'; '.join(drift.problems[:3])}"
            if not allow_drift:
                raise MindGCNError(f"{difference}. Correct the input or train again, or else add --allow_drift.")
            log.warning("%s.", difference)
        if odd := graph.id_texts[drift.odd != ""].tolist():
            log.warning("These nodes are unlike any in training, as the column `warning` says: %s.", listing(odd))
        return cls(model, graph, drift.odd if odd else None)

    @property
    def task(self) -> Task:
        return self.model.task

    @exclusive()
    def encoded(self) -> Encoded:
        model, prepared = self.model, self.prepared(self.model.config)
        for line in describe(prepared.config):
            log.info("%s", line)
        with interrupts.deferred():
            outputs, hidden = Predictor(prepared, self.task.output_dim)(model.weights)
        return Encoded(self.graph, model.preparation, prepared.features, hidden, outputs, model.weights)

    def columns(self, encoded: Encoded, question: Question, *, in_text: bool = False) -> Columns:
        columns = prediction_columns(self.task, encoded, question, in_text=in_text)
        if self.warnings is None or "id" not in columns:
            return columns
        return columns | {"warning": self.warnings[table_rows(self.graph, question)]}

    def prepared(self, config: ConfigGCN) -> PreparedGraph:
        """With the backend that suits this machine, whichever training used."""
        config = on_device(replace(config, aggregation="auto"), self.graph.num_nodes)
        return PreparedGraph.of(self.graph, self.model.preparation, config)
