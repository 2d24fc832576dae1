"""A model on one graph, once it is clear that the graph is like the one that it learned from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..config import ConfigGCN, checked
from ..errors import MindGCNError
from ..features.lookup import date_text
from ..features.prepared import PreparedGraph
from ..features.present import end_of
from ..graph import Graph
from ..ops.turns import exclusive
from ..runs.stored_model import StoredModel
from ..runtime.device import describe, on_device
from ..runtime.inference import Predictor
from ..system import interrupts
from ..system.progress import log
from ..system.wording import listing
from ..tasks import Task
from ..tasks.examples import Nodes
from ..tasks.examples.results import Encoded, Question, Table
from .routing import Routing, route


@dataclass(eq=False)
class Application:
    """`model` answers for the graph, but `fallback` does for the nodes that are `for_fallback`, if only some are.

    Attributes:
        for_fallback: (N,), unless the main model answers for all. If it is true for all, `model` is the fallback.
        warnings: (N,), what is odd about a node, if any is.
        result: The network's pass over the graph, once it has run.
    """

    model: StoredModel
    graph: Graph
    for_fallback: np.ndarray | None = None
    fallback: "Application | None" = None
    warnings: np.ndarray | None = None
    result: Encoded | None = None

    @classmethod
    def of(
        cls,
        model: StoredModel,
        graph: Graph,
        *,
        as_of: Any = None,
        same_nodes: bool | None = None,
        allow_drift: bool = False,
    ) -> "Application":
        as_of, routing = checked({"as_of": as_of})["as_of"], route(model, graph, same_nodes)
        problems, odd = [*routing.problems], routing.odd
        graph, rows = _until(graph, as_of)
        known = graph if len(rows) == graph.num_nodes else graph.subgraph(rows)
        if known is not graph:
            odd[np.setdiff1d(np.arange(graph.num_nodes), rows)] = "it is from after --as_of"

        def ready(each: StoredModel, answers: np.ndarray) -> StoredModel:
            preparation = each.preparation.in_the_present(known, as_of)
            drift = preparation.compare(known, uses_edges=each.config.hops > 0)
            problems.extend(drift.problems)
            marked = np.flatnonzero(answers[rows] & (drift.odd != ""))
            odd[rows[marked]] = drift.odd[marked]
            return each if preparation is each.preparation else replace(each, preparation=preparation)

        applied = cls.routed(graph, routing, ready)
        if problems:
            causes = "; ".join([*dict.fromkeys(problems)][:3])
            difference = f"{graph.name} is not like the model's training data: {causes}"
            if not allow_drift:
                raise MindGCNError(f"{difference}. Correct the input or train again, or else add --allow_drift.")
            log.warning("%s.", difference)
        for line in describe(applied._for_this_machine(applied.model.config)):
            log.info("%s", line)
        if (clock := applied.model.preparation.clock) and not as_of:
            log.info("The present is taken to be %s. --as_of names another.", date_text(clock.present))
        if unusual := graph.id_texts[odd != ""].tolist():
            where = ", as the column `warning` says" if isinstance(model.task.examples, Nodes) else ""
            log.warning("These nodes are unlike any in training%s: %s.", where, listing(unusual))
        return replace(applied, warnings=odd if unusual else None)

    @classmethod
    def routed(
        cls,
        graph: Graph,
        routing: Routing,
        ready: Callable[[StoredModel, np.ndarray], StoredModel] = lambda model, _: model,
    ) -> "Application":
        """`ready` adapts each model that is needed, given the nodes that it answers for."""
        model, nodes = routing.model, routing.for_fallback
        if not nodes.any():
            return cls(ready(model, ~nodes), graph)
        log.warning("%s", routing.reason)
        assert model.fallback
        fallback = cls(ready(model.fallback, nodes), graph, np.ones_like(nodes))
        return fallback if nodes.all() else cls(ready(model, ~nodes), graph, nodes, fallback)

    @property
    def task(self) -> Task:
        return self.model.task

    def on(self, graph: Graph) -> "Application":
        """The same on another state of the same nodes, such as an earlier one."""
        return replace(self, graph=graph, fallback=self.fallback and self.fallback.on(graph), result=None)

    @exclusive()
    def encoded(self) -> Encoded:
        if self.result is None:
            model, prepared = self.model, self.prepared(self.model.config)
            with interrupts.deferred():
                outputs, hidden = Predictor(prepared, self.task.output_dim)(model.weights)
            self.result = Encoded(self.graph, model.preparation, prepared.features, hidden, outputs, model.weights)
        return self.result

    def by_example(self, ask: Callable[[Task, Encoded], Any]) -> Any:
        """An array with a row for each example, each from the model that answers for it."""
        own = ask(self.task, self.encoded())
        if self.fallback is None or self.for_fallback is None:
            return own
        own = own.copy()
        own[self.for_fallback] = self.fallback.by_example(ask)[self.for_fallback]
        return own

    def table(self, question: Question) -> Table:
        table = self.task.examples.table(self.task.target, self.encoded(), question)
        if not table.are_nodes:
            return table
        columns = table.columns
        if self.for_fallback is not None:
            chosen, others = self.for_fallback[table.rows], self.fallback.table(question) if self.fallback else table
            columns = {name: np.where(chosen, others.columns[name], cells) for name, cells in columns.items()}
            columns["model"] = np.array(["main", "fallback"], object)[chosen.astype(int)]
        warnings = {} if self.warnings is None else {"warning": self.warnings[table.rows]}
        return table._replace(columns=columns | warnings)

    def prepared(self, config: ConfigGCN) -> PreparedGraph:
        return PreparedGraph.of(self.graph, self.model.preparation, self._for_this_machine(config))

    def _for_this_machine(self, config: ConfigGCN) -> ConfigGCN:
        """With the backend that suits this machine, whichever training used."""
        return on_device(replace(config, aggregation="auto"), self.graph.num_nodes)


def _until(graph: Graph, as_of: str | None) -> tuple[Graph, np.ndarray]:
    """The graph without the edges from after that present, and the nodes that existed by then."""
    if not (as_of and graph.reading.times_are_dates):
        return graph, np.arange(graph.num_nodes)
    end = end_of(as_of)
    rows = np.arange(graph.num_nodes) if graph.times is None else np.flatnonzero(~(graph.times > end))
    if not rows.size:
        raise MindGCNError(f"Every node of {graph.name} is from after --as_of {as_of}. Give a later date.")
    return graph.until(end), rows
