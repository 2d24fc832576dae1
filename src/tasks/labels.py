"""The truth about some examples, whatever they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..graph import UNLABELLED, Graph, Scalar, Split, text_of


@dataclass(frozen=True, eq=False)
class Labels:
    """A row for each example, in the terms of the graph that they come from.

    Attributes:
        source: The graph's name, for messages.
        values: In one of the forms of `Graph.labels`.
        known: True where an example has a label.
        column: The name of the column that holds them, without its kind of node. Blank if they came without one.
        by_target: If there are several columns, the labels in each.
        are_ranked: Whether examples with a true label are only to be ranked above the others.
    """

    source: str
    values: np.ndarray
    known: np.ndarray
    class_names: tuple[Scalar, ...] = ()
    column: str = ""
    by_target: Mapping[str, "Labels"] = field(default_factory=dict)
    are_ranked: bool = False

    @classmethod
    def of_nodes(cls, graph: Graph) -> "Labels":
        if graph.labels is None:
            return cls(graph.name, np.full(graph.num_nodes, UNLABELLED), graph.labelled)
        columns = [cls.of_nodes(each) for each in graph.by_target.values()]
        prefix = f"{graph.kinds.labelled}." if graph.kinds else ""
        column = ", ".join(name.removeprefix(prefix) for name in graph.reading.names("label"))
        by_target = {each.column: each for each in columns}
        return cls(graph.name, graph.labels, graph.labelled, graph.class_names, column, by_target)

    @property
    def class_texts(self) -> tuple[str, ...]:
        return tuple(map(text_of, self.class_names))

    def of_target(self, name: str) -> "Labels":
        """Those of one among several targets. They are all blank if there is no such column."""
        if found := self if self.column == name else self.by_target.get(name):
            return found
        return Labels(self.source, np.full(len(self.known), UNLABELLED), np.zeros_like(self.known))

    def class_sizes(self) -> np.ndarray:
        known = self.known_among(None) if self.class_names else np.zeros(0, int)
        return (known == 1).sum(axis=0) if known.ndim == 2 else np.bincount(known, minlength=len(self.class_names))

    def known_in(self, split: Split) -> Split:
        return Split(*(rows[self.known[rows]] for rows in split.parts().values()))

    def known_among(self, rows: np.ndarray | None) -> np.ndarray:
        """The labels that these examples have, or all examples."""
        return self.values[self.known if rows is None else rows[self.known[rows]]]
