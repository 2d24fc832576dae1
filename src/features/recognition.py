"""Finding the nodes of the training graph in another graph.

A node is found by its id. Two graphs may number their nodes alike, so its values, edges and label are the evidence that
an id still means the same node.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ..errors import MindGCNError
from ..graph import Graph
from . import fingerprints
from .fingerprints import find, repeats
from .kinds import is_of_kind, kind_names, of_kind
from .lookup import holds_dates

# What a node was to the training run. Where a node may be one of several, the highest role counts.
NEW, UNUSED, TESTED, SEEN = range(4)
PREFIX = "known."
COLUMN_GROUPS = 4  # each has a hash of its own, so that one column may change without hiding the others
MOST_UNSURE = 0.2  # the share of nodes that may be left out because they cannot be told from training nodes


class Match(NamedTuple):
    """What the ids of a graph mean.

    Attributes:
        places: (N,) which known node each node is, or -1.
        doubt: Why that may be wrong.
        has_old_labels: Whether nodes that count as others still have the labels that the model has learned.
    """

    places: np.ndarray
    doubt: str = ""
    has_old_labels: bool = False


@dataclass(frozen=True, eq=False)
class KnownNodes:
    """Hashes of the K nodes of the training graph. A hash is 0, and a number -1, where nothing is known.

    Attributes:
        ids: (K,) of each id, in its plain spelling unless that is another node's too.
        roles: (K,) NEW for a node without a label; else UNUSED, TESTED, or SEEN for training and validation.
        labels: (K,) of each label.
        values: (groups, K) of each node's values in a group of columns, other than dates.
        surroundings: (K,) of those values and the degrees within one step.
        degrees: (K,) how many neighbours each node had.
        neighbours: (K,) the place of one of them.
        columns: As JSON, for each kind of node, the columns of each group as `fingerprints.of_values` takes them.
    """

    ids: np.ndarray
    roles: np.ndarray
    labels: np.ndarray
    values: np.ndarray
    surroundings: np.ndarray
    degrees: np.ndarray
    neighbours: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, graph: Graph, roles: np.ndarray, used: Collection[str]) -> "KnownNodes":
        """`used` names the columns that the model reads, since another file need not have the others."""
        edges, degrees = graph.undirected, graph.degrees.astype(np.int32)
        chosen = (edges.indptr[:-1] + np.random.default_rng(0).random(graph.num_nodes) * degrees).astype(np.int64)
        neighbours = np.full(graph.num_nodes, -1, np.int32)
        neighbours[degrees > 0] = edges.indices[chosen[degrees > 0]]
        columns = {kind: _column_groups(own, used) for kind, _, own in _by_kind(graph, kind_names(graph))}
        values = _values(graph, columns)
        return cls(
            fingerprints.of_ids(graph)[1],
            roles.astype(np.uint8),
            np.zeros(graph.num_nodes, np.uint16) if graph.labels is None else label_hashes(graph.labels),
            values,
            fingerprints.of_surroundings(graph, _whole(values)),
            degrees,
            neighbours,
            np.frombuffer(json.dumps(columns).encode(), np.uint8),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {PREFIX + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "KnownNodes":
        return cls(*(arrays[PREFIX + field.name] for field in fields(cls)))

    def match(self, graph: Graph, labels: np.ndarray | None, same_nodes: bool | None = None) -> Match:
        """`labels` are the graph's, in the model's terms. `same_nodes` is the user's word on the ids."""
        places = np.full(graph.num_nodes, -1) if same_nodes is False else places_of(graph, self.ids)
        if same_nodes or (places < 0).all():
            return Match(places)
        values = self._values_of(graph)
        return self._weighed(graph, labels, places, values, self._by_fingerprint(graph, values, places)[0])

    def _weighed(
        self, graph: Graph, labels: np.ndarray | None, places: np.ndarray, values: np.ndarray, renamed: np.ndarray
    ) -> Match:
        """What the evidence says of the `places` that the ids give. `renamed` has the roles found under other ids."""
        strangers = Match(np.full(graph.num_nodes, -1))
        if (renamed[places >= 0] > NEW).sum() > 0.02 * (places >= 0).sum():
            return strangers  # the ids have been dealt anew
        shares = [_agreement(now, then, places) for now, then in zip(values, self.values, strict=True)]
        columns_kept = [share >= 0.5 for share in shares if share is not None]
        labels_kept, (ends, is_joined) = self._labels_kept(graph, labels, places), self._edges_kept(graph, places)
        has_edges = _has_known_edges(graph, ends, is_joined)
        labels_agree, labels_differ = (labels_kept or 0) >= 0.5, labels_kept is not None and labels_kept < 0.5

        if (columns_kept and all(columns_kept)) or (labels_agree and (has_edges or any(columns_kept))):
            is_recycled = self._have_new_values(values, places) & ~is_joined[places]
            return Match(np.where(is_recycled, -1, places))
        if has_edges and not (columns_kept or labels_differ):
            has_only_shape = labels is None and self.labels.any() and not graph.has_given_id.any() and self._is_regular
            return Match(places, "only as row numbers, and no values or labels confirm them" if has_only_shape else "")
        if has_edges or (any(columns_kept) and not labels_differ):
            return Match(places, "other labels" if labels_differ else "columns with other values")
        return strangers._replace(has_old_labels=labels_agree)

    def roles_of(
        self, graph: Graph, labels: np.ndarray | None, same_nodes: bool | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each node's place and role. A node that may have been seen, also under another id, counts as seen."""
        if same_nodes is False:
            return np.full(graph.num_nodes, -1), np.full(graph.num_nodes, NEW)
        places, values = places_of(graph, self.ids), self._values_of(graph)
        roles, unsure = self._by_fingerprint(graph, values, places)
        if not same_nodes and (places >= 0).any():
            found, _, has_old_labels = self._weighed(graph, labels, places, values, roles)
            if not has_old_labels and (found < 0).all():
                places, (roles, unsure) = found, self._by_fingerprint(graph, values, found)
        roles = np.where(roles > NEW, roles, np.where(places >= 0, self.roles[places], NEW))
        if unsure.mean() > MOST_UNSURE or (not roles.any() and self._is_a_copy(graph, labels)):
            raise under_other_ids(graph)
        return places, np.where(unsure, SEEN, roles)

    def _values_of(self, graph: Graph) -> np.ndarray:
        return _values(graph, json.loads(self.columns.tobytes()))

    def _have_new_values(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """(N,) true where no group of columns is as it was. An older model knows too little to tell."""
        remembered = self.values[:, places]
        is_comparable = (values != 0) & (remembered != 0) & (self.degrees[places] >= 0)
        return is_comparable.any(axis=0) & ~(is_comparable & (values == remembered)).any(axis=0)

    @property
    def _is_regular(self) -> bool:
        """Whether another graph may well have the same edges, as any two rasters of one size do."""
        return bool(self.surroundings.all() and np.mean(repeats(self.surroundings) > 1) > 0.9)

    def _labels_kept(self, graph: Graph, labels: np.ndarray | None, places: np.ndarray) -> float | None:
        if labels is None:
            return None
        places = np.where(graph.labelled & (places >= 0), places, -1)
        return _agreement(label_hashes(labels), self.labels * (self.roles == SEEN), places, least=5)

    def _edges_kept(self, graph: Graph, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(2, K) where each known node and its known neighbour are, or -1; and (K,) whether they are still joined."""
        position = np.append(inverse(places, len(self.ids)), -1)
        ends, is_joined = np.stack([position[:-1], position[self.neighbours]]), np.zeros(len(self.ids), bool)
        if (both := (ends >= 0).all(axis=0)).any():
            is_joined[both] = graph.undirected[ends[0, both], ends[1, both]] > 0
        return ends, is_joined

    def _by_fingerprint(self, graph: Graph, values: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The roles of the nodes that are known under other ids, and which nodes may or may not have been seen."""
        roles, unsure = np.full(graph.num_nodes, NEW), np.zeros(graph.num_nodes, bool)
        values, remembered = _whole(values), _whole(self.values)
        open_now, open_then = np.ones(graph.num_nodes, bool), self.surroundings != 0

        def confirm_ids(now: np.ndarray, then: np.ndarray) -> bool:
            confirmed = (places >= 0) & (now == then[places]) & (now != 0)
            open_now[confirmed], open_then[places[confirmed]] = False, False
            return bool(open_now.any() and open_then.any())

        if not confirm_ids(values, remembered):
            return roles, unsure
        by_role, is_renamed = np.argsort(self.roles, kind="stable"), False
        for now, then in ((fingerprints.of_surroundings(graph, values), self.surroundings), (values, remembered)):
            if not (confirm_ids(now, then) and _more_than_by_chance(now[open_now], then, open_then)):
                continue
            candidates, is_renamed = by_role[open_then[by_role]], True
            nodes = np.flatnonzero(open_now & np.isin(now, then[candidates]))
            first, last = (side[find(now[nodes], then[side])] for side in (candidates, candidates[::-1]))
            lowest, highest = self.roles[first], self.roles[last]
            roles[nodes], unsure[nodes] = highest, (highest == SEEN) & (lowest != SEEN)
            open_now[nodes], open_then[np.isin(then, now[nodes])] = False, False
        if is_renamed:  # any node that is still open may be one of those not yet found
            missing = remembered[open_then & (self.roles == SEEN)]
            unsure |= open_now & np.isin(values, missing)
        return roles, unsure

    def _is_a_copy(self, graph: Graph, labels: np.ndarray | None) -> bool:
        """Whether it has the very degrees and labels of the training graph, in whatever order."""
        if labels is None or graph.labelled.sum() != np.count_nonzero(self.roles):
            return False
        degrees = graph.degrees if self.degrees.min() >= 0 else np.full(graph.num_nodes, -1)
        now = Counter(fingerprints.joined(degrees, label_hashes(labels))[graph.labelled].tolist())
        then = Counter(fingerprints.joined(self.degrees, self.labels)[(self.roles > NEW) & (self.labels != 0)].tolist())
        return not then - now


def under_other_ids(graph: Graph) -> MindGCNError:
    return MindGCNError(
        f"{graph.name} looks like the training graph under other ids, so what the model has learned from cannot be "
        "left out. Give the nodes their original ids or, if they are other nodes, add --same_nodes False."
    )


def places_of(graph: Graph, ids: np.ndarray) -> np.ndarray:
    """(N,) the place of each node's id among these hashes, or -1."""
    written, plain = fingerprints.of_ids(graph)
    places = find(written, ids)
    return places if plain is written else np.where(places >= 0, places, find(plain, ids))


def locate(ids: np.ndarray, graph: Graph) -> np.ndarray:
    """The node that has each of these hashed ids, or -1."""
    return inverse(places_of(graph, ids), len(ids))


def inverse(places: np.ndarray, count: int) -> np.ndarray:
    position = np.full(count, -1)
    position[places[places >= 0]] = np.flatnonzero(places >= 0)
    return position


def label_hashes(labels: np.ndarray) -> np.ndarray:
    return fingerprints.of_rows(labels if labels.ndim == 2 else labels[:, None]).astype(np.uint16)


def _by_kind(graph: Graph, kinds: Collection[str]) -> Iterator[tuple[str, np.ndarray, Graph]]:
    for kind in kinds:
        if (not kind or graph.kinds) and (rows := np.flatnonzero(is_of_kind(graph, kind))).size:
            yield kind, rows, of_kind(graph, kind)


def _column_groups(graph: Graph, used: Collection[str]) -> list[tuple[list[str] | None, list[str], list[str]]]:
    """A matrix is one group. A model that reads no column still knows its nodes by all of them."""
    is_unnamed = graph.features is not None and graph.features.shape[1] and not graph.feature_names
    used = set(used if used or is_unnamed else [*graph.attributes, *graph.feature_names])
    matrix = [name for name in graph.feature_names if name in used]
    in_table = [name for name in sorted(used & graph.attributes.keys()) if not holds_dates(graph.attributes[name])]
    groups: list[Any] = [(matrix, [], [])] if matrix or is_unnamed else []
    count = min(len(in_table), COLUMN_GROUPS - len(groups))
    for names in (in_table[first::count] for first in range(count)):
        texts = [name for name in names if graph.attributes[name].dtype == object]
        groups.append((None, [name for name in names if name not in texts], texts))
    return groups


def _values(graph: Graph, columns: Mapping[str, list]) -> np.ndarray:
    values = np.zeros((max(map(len, columns.values()), default=0), graph.num_nodes), np.uint32)
    for kind, rows, own in _by_kind(graph, columns):
        for group, (matrix, numbers, texts) in enumerate(columns[kind]):
            if matrix is not None and not own.feature_names and own.features is not None:
                matrix = []
            try:
                if matrix != [] or own.features is not None:
                    values[group, rows] = fingerprints.of_values(own, matrix, numbers, texts)
            except MindGCNError:
                pass  # if the model needs that column, preparing the features says so
    return values


def _whole(values: np.ndarray) -> np.ndarray:
    return reduce(fingerprints.joined, values) if len(values) else np.zeros(values.shape[1], np.uint32)


def _agreement(now: np.ndarray, remembered: np.ndarray, places: np.ndarray, least: int = 1) -> float | None:
    """Cohen's kappa between `now` and `remembered[places]`, or None if too few hashes can be compared."""
    compared = (places >= 0) & (now != 0) & (remembered[places] != 0)
    if compared.sum() < least:
        return None
    distinct, counts = np.unique(remembered[remembered != 0], return_counts=True)
    chance = np.append(counts, 0)[find(now[compared], distinct)].mean() / counts.sum()
    return None if chance == 1 else (np.mean(now[compared] == remembered[places[compared]]) - chance) / (1 - chance)


def _has_known_edges(graph: Graph, ends: np.ndarray, is_joined: np.ndarray) -> bool:
    """Whether the graph joins far more of these pairs than it would by chance."""
    if not (both := (ends >= 0).all(axis=0)).any():
        return False
    (sources, targets), kept = ends[:, both], is_joined[both].mean()
    by_chance = np.mean(graph.undirected[sources, np.random.default_rng(0).permutation(targets)] > 0)
    return bool(kept == 1 or kept - by_chance > max(0.3 * (1 - by_chance), (2.5 / len(sources)) ** 0.5))


def _more_than_by_chance(now: np.ndarray, remembered: np.ndarray, is_open: np.ndarray) -> bool:
    """Whether these nodes have more of the open, unique fingerprints than other nodes of the same kind would.

    By the Good-Turing estimate, a fresh node has a unique fingerprint as often as a remembered one has a twin.
    """
    counts = repeats(remembered) * (remembered != 0)
    unique, twins = remembered[(counts == 1) & is_open], np.count_nonzero(counts == 2)
    hits = np.count_nonzero(np.isin(unique, now))
    if not hits:
        return False
    rate = (twins + 3 * twins**0.5 + 3) / np.count_nonzero(counts) * len(unique) / np.count_nonzero(counts == 1)
    expected = len(now) * rate
    return bool(hits > 2 * expected and special.pdtrc(hits - 1, expected) < 1e-4)
