"""What a model remembers of its training graph, so that an evaluation never scores a node that it has learned from."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from ..errors import MindGCNError
from ..features import fingerprints
from ..features.lookup import plain_id
from ..features.summaries import sample_rows
from ..graph import Graph, Split, ends_of

# What a node was to the training run. Where a node may be one of several, the highest role counts.
NEW, UNUSED, TESTED, SEEN = range(4)
WITHIN_TWO_HOPS, WITHIN_ONE_HOP, VALUES, DEGREES = range(4)  # the fingerprints, in the order in which they are tried
MOST_UNSURE = 0.2  # the share of nodes that may be left out because they cannot be told from training nodes


class Group(NamedTuple):
    nodes: np.ndarray
    description: str


@dataclass(frozen=True, eq=False)
class KnownNodes:
    """Hashes of the K nodes that had a label at training. A model of version 1 has only the first three arrays.

    Attributes:
        ids: (K,) of each id, in its plain spelling unless that is another node's too.
        roles: (K,) UNUSED, TESTED, or SEEN for training and validation nodes.
        labels: (K,) of each label. Version 1 has those of the seen nodes only.
        prints: (4, K) of each node's values and surroundings.
        edges: (2, E) of the ids at both ends of a sample of edges.
        edge_rows: (2, E) the positions of those ends.
        rows: A bit for each node of the graph, set for the K.
        columns: The names of the columns whose values were hashed, as JSON.
    """

    ids: np.ndarray
    roles: np.ndarray
    labels: np.ndarray
    prints: np.ndarray | None = None
    edges: np.ndarray | None = None
    edge_rows: np.ndarray | None = None
    rows: np.ndarray | None = None
    columns: np.ndarray | None = None

    @classmethod
    def of(cls, graph: Graph, split: Split, used: Collection[str] | None = None) -> "KnownNodes":
        """`used` names the columns that the model reads, since another file need not have the others."""
        assert graph.labels is not None  # or there would be no split
        roles = np.where(graph.labelled, UNUSED, NEW).astype(np.uint8)
        roles[split.test], roles[split.train], roles[split.val] = TESTED, SEEN, SEEN
        nodes, adjacency = np.flatnonzero(roles), graph.undirected
        entries = sample_rows(adjacency.nnz)[::4]
        ends = np.stack(ends_of(adjacency, entries))
        columns = _columns(graph, {*graph.attributes, *graph.feature_names} if used is None else set(used))
        return cls(
            _stored_ids(graph.id_texts[nodes].tolist()),
            roles[nodes],
            _label_hashes(graph.labels[nodes]),
            _prints(graph, fingerprints.of_values(graph, *columns), nodes),
            fingerprints.of_texts(map(plain_id, graph.id_texts[ends.ravel()])).reshape(2, -1),
            ends,
            np.packbits(roles),
            np.frombuffer(json.dumps(columns).encode(), np.uint8),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        return {f"known.{name}": array for name, array in stored.items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "KnownNodes":
        """Arrays that are not its own are passed over. A KeyError says that one of its own is missing."""
        if "seen_ids" not in arrays:
            names = [f"known.{field.name}" for field in fields(cls)]
            return cls(*(arrays[name] for name in (names if "known.prints" in arrays else names[:3])))
        seen, tested = ([node.decode() for node in arrays[name].tolist()] for name in ("seen_ids", "test_ids"))
        roles = np.repeat(np.array([SEEN, TESTED], np.uint8), [len(seen), len(tested)])
        return cls(_stored_ids(seen + tested), roles, np.pad(_label_hashes(arrays["seen_labels"]), (0, len(tested))))

    def groups(self, graph: Graph, labels: np.ndarray, count: int | None = None) -> dict[str, Group]:
        """The nodes that are fair to score.

        Args:
            labels: The graph's labels, in the model's terms.
            count: The size of the main group: its last nodes, or all of them and other labelled ones besides.

        Returns:
            Under "test", the main group: the training run's test nodes, or else the graph's own, or else all that are
            fair. Under "new", the nodes that have been labelled since training, if the main group lacks any of them.
        """
        roles = np.full(graph.num_nodes, NEW, np.uint8)
        roles[graph.labelled] = _Recognition(self, graph, labels).roles()
        fair = graph.labelled & (roles != SEEN)
        if not fair.any():
            raise MindGCNError(f"The model has learned from every labelled node of {graph.name}. Give it new labels.")
        own_test = graph.splits[0].test if graph.splits else np.zeros(0, int)
        any_fair = Group(np.flatnonzero(fair), f"labelled nodes of {graph.name} that training did not see")
        candidates = (
            Group(np.flatnonzero(roles == TESTED), "test nodes of the training run"),
            Group(own_test[fair[own_test]], f"test nodes of {graph.name}"),
            any_fair,
        )
        main = next(group for group in candidates if group.nodes.size)
        if count is not None:
            if not 0 < count <= fair.sum():
                raise MindGCNError(
                    f"--test_nodes_num is {count}. Give 1 to {fair.sum():,}, the number of {any_fair.description}."
                )
            line = np.concatenate([np.setdiff1d(any_fair.nodes, main.nodes), np.sort(main.nodes)])
            main = Group(line[-count:], (main if count <= len(main.nodes) else any_fair).description)

        new = np.flatnonzero(graph.labelled & (roles == NEW))
        if not roles.any() or np.isin(new, main.nodes).all():
            return {"test": main}
        words = "other labelled nodes that training did not see" if self.prints is None else "newly labelled nodes"
        return {"test": main, "new": Group(new, words)}


class _Recognition:
    """Finds the remembered nodes among the labelled nodes of a graph: by their ids, and then by their fingerprints."""

    def __init__(self, known: KnownNodes, graph: Graph, labels: np.ndarray) -> None:
        self.known, self.graph, self.nodes = known, graph, np.flatnonzero(graph.labelled)
        self.labels = _label_hashes(labels[self.nodes])
        texts = graph.id_texts[self.nodes].tolist()
        self.namesake = _find(fingerprints.of_texts(texts), known.ids)  # a place in known.ids, or -1
        others = np.flatnonzero(self.namesake < 0)
        self.namesake[others] = _find(fingerprints.of_texts(plain_id(texts[node]) for node in others), known.ids)

    def roles(self) -> np.ndarray:
        if not self._ids_tell():
            self.namesake = self._by_row()
        roles = np.where(self.namesake >= 0, self.known.roles[self.namesake], NEW)
        if self.known.prints is not None:
            return self._by_fingerprint(self.known.prints, roles)
        seen_labels = self.known.labels[self.known.roles == SEEN]
        if not roles.any() and len(roles) == len(self.known.roles) and _includes(self.labels, seen_labels):
            raise self._cannot_tell(
                "it has as many labels of each kind as the training graph, under other ids, and a model from an "
                "earlier mindgcn knows nodes only by id. Give the original ids, or train again"
            )
        return roles

    @cached_property
    def values(self) -> np.ndarray:
        """The hash of every node's values, or zeros if the graph lacks the columns."""
        assert self.known.columns is not None
        matrix, numbers, texts = json.loads(self.known.columns.tobytes())
        if matrix is not None and not self.graph.feature_names and self.graph.features is not None:
            matrix = []
        try:
            if matrix != [] or self.graph.features is not None:
                return fingerprints.of_values(self.graph, matrix, numbers, texts)
        except MindGCNError:
            pass  # if the model needs that column, preparing the features says so
        return np.zeros(self.graph.num_nodes, np.uint32)

    def _ids_tell(self) -> bool:
        """Two graphs may number their nodes alike, so the same ids are the same nodes only if more than that agrees."""
        known = self.known
        labelled = known.roles == SEEN if known.prints is None else known.roles > NEW
        pairs = np.flatnonzero((self.namesake >= 0) & labelled[self.namesake])
        if not pairs.size:
            return bool((self.namesake >= 0).any())  # only test nodes, so nothing is at stake
        then = self.namesake[pairs]
        if known.prints is not None:
            share, certainty = _agreement(self.values[self.nodes[pairs]], known.prints[VALUES], then)
            if share > 0.2 and certainty > 5:
                return True
            all_ids = fingerprints.of_texts(map(plain_id, self.graph.id_texts.tolist()))
            if known.edges is not None and self._has_edges(_find(known.edges, all_ids)):
                return True
        share, certainty = _agreement(self.labels[pairs], known.labels[labelled], then)
        if known.prints is None and share >= 0.5:
            return True
        if (share >= 0.5 or certainty > 5) and (known.roles[then] == SEEN).any():
            cause = "many other labels" if known.prints is None else "much the same labels, but other values and edges"
            raise self._cannot_tell(
                f"it has ids of the training graph, with {cause}. If these are other nodes, give them other ids. "
                "If not, blank the labels of the nodes marked train or val in the run's predictions.csv"
            )
        return False

    def _by_row(self) -> np.ndarray:
        """The remembered node in the same row, if the nodes were renamed and left in their order, or else -1."""
        known = self.known
        if known.edge_rows is None or known.rows is None or not self._has_edges(known.edge_rows):
            return np.full(len(self.nodes), -1)
        return _find(self.nodes, np.flatnonzero(np.unpackbits(known.rows)))

    def _has_edges(self, ends: np.ndarray) -> bool:
        """Whether the graph joins far more of these pairs of positions than it would by chance."""
        sources, targets = ends[:, ((ends >= 0) & (ends < self.graph.num_nodes)).all(axis=0)]
        if len(sources) < 3:
            return False
        shuffled = np.random.default_rng(0).permutation(targets)
        kept, by_chance = (np.mean(self.graph.undirected[sources, other] > 0) for other in (targets, shuffled))
        return bool(kept - by_chance > max(0.3 * (1 - by_chance), (2.5 / len(sources)) ** 0.5))

    def _by_fingerprint(self, remembered: np.ndarray, roles: np.ndarray) -> np.ndarray:
        """Nodes are open until they are matched. Each fingerprint is tried on those that the one before left open."""
        known, namesake, values = self.known, self.namesake, self.values[self.nodes]
        open_now, open_then = np.ones(len(roles), bool), np.ones(len(known.roles), bool)

        def confirm_ids(now: np.ndarray, then: np.ndarray) -> None:
            confirmed = (namesake >= 0) & (now == then[namesake])
            open_now[confirmed], open_then[namesake[confirmed]] = False, False

        confirm_ids(values, remembered[VALUES])
        if not (open_now.any() and open_then.any()):
            return roles
        prints, unsure = _prints(self.graph, self.values, self.nodes), np.zeros(len(roles), bool)
        values_kept: list[bool] = []
        by_role = np.argsort(known.roles, kind="stable")
        is_copy = np.array_equal(np.sort(prints[WITHIN_TWO_HOPS]), np.sort(remembered[WITHIN_TWO_HOPS]))
        for now, then in zip(prints, remembered, strict=True):
            confirm_ids(now, then)
            nodes, candidates = np.flatnonzero(open_now), by_role[open_then[by_role]]
            if not (nodes.size and (is_copy or _more_than_by_chance(now[nodes], then, open_then))):
                continue
            nodes = nodes[np.isin(now[nodes], then[candidates])]
            lowest, highest = (side[_find(now[nodes], then[side])] for side in (candidates, candidates[::-1]))
            unsure[nodes] = (known.roles[highest] == SEEN) & (known.roles[lowest] != SEEN)
            roles[nodes] = known.roles[highest]
            values_kept += (values[nodes] == remembered[VALUES, highest]).tolist()
            open_now[nodes], open_then[np.isin(then, now[nodes])] = False, False
        if not values_kept:
            return roles

        # So the graph has remembered nodes under other ids. Any node still open may be one of those not yet found.
        named = np.flatnonzero(namesake >= 0)
        roles[named[open_then[namesake[named]] & (known.roles[namesake[named]] == SEEN)]] = SEEN
        open_then[namesake[named[open_now[named]]]] = False
        missing = remembered[VALUES, open_then & (known.roles == SEEN)]
        suspect = np.isin(values, missing) if np.mean(values_kept) > 0.9 else missing.size > 0
        unsure |= open_now & (namesake < 0) & suspect
        if unsure.mean() > MOST_UNSURE:
            raise self._cannot_tell(
                f"it has nodes of the training graph under other ids, and {unsure.sum():,} nodes that neither their "
                "values nor their edges tell apart from those. Give the nodes their original ids"
            )
        return np.where(unsure, SEEN, roles)

    def _cannot_tell(self, why: str) -> MindGCNError:
        return MindGCNError(f"Cannot tell which nodes of {self.graph.name} the model has learned from: {why}.")


def _columns(graph: Graph, used: set[str]) -> tuple[list[str] | None, list[str], list[str]]:
    matrix = [name for name in graph.feature_names if name in used]
    unnamed = graph.features is not None and graph.features.shape[1] and not graph.feature_names
    in_table = sorted(used & graph.attributes.keys())
    texts = [name for name in in_table if graph.attributes[name].dtype == object]
    return matrix if matrix or unnamed else None, [name for name in in_table if name not in texts], texts


def _prints(graph: Graph, values: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    one_hop, two_hops, degrees = fingerprints.of_surroundings(graph, values)
    return np.stack([hashes[nodes] for hashes in (two_hops, one_hop, values, degrees)])


def _stored_ids(texts: list[str]) -> np.ndarray:
    hashes = fingerprints.of_texts(map(plain_id, texts)).copy()
    shared = np.flatnonzero(_counts(hashes) > 1)
    hashes[shared] = fingerprints.of_texts(texts[node] for node in shared)
    return hashes


def _label_hashes(labels: np.ndarray) -> np.ndarray:
    return fingerprints.of_rows(labels if labels.ndim == 2 else labels[:, None]).astype(np.uint16)


def _find(wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The first place of each wanted hash, or -1."""
    order = np.argsort(among, kind="stable")
    places = np.append(order, -1)[np.searchsorted(among[order], wanted)]
    return np.where(among[places] == wanted, places, -1) if among.size else places


def _counts(hashes: np.ndarray) -> np.ndarray:
    """How often each one occurs."""
    _, codes, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return counts[codes]


def _includes(whole: np.ndarray, part: np.ndarray) -> bool:
    return bool((np.bincount(whole, minlength=2**16) >= np.bincount(part, minlength=2**16)).all())


def _agreement(now: np.ndarray, remembered: np.ndarray, places: np.ndarray) -> tuple[float, float]:
    """How often `now` equals `remembered[places]`: as Cohen's kappa, and in standard errors above chance."""
    observed = np.mean(now == remembered[places])
    distinct, counts = np.unique(remembered, return_counts=True)
    chance = max(np.append(counts, 0)[_find(now, distinct)].mean(), 1) / len(remembered)
    if chance == 1:
        return observed, 0
    return (observed - chance) / (1 - chance), (observed - chance) * (len(now) / chance / (1 - chance)) ** 0.5


def _more_than_by_chance(now: np.ndarray, remembered: np.ndarray, is_open: np.ndarray) -> bool:
    """Whether these nodes have more of the open, unique fingerprints than other nodes of the same kind would.

    By the Good-Turing estimate, a fresh node has a unique fingerprint as often as a remembered one has a twin.
    """
    counts = _counts(remembered)
    unique, twins = remembered[(counts == 1) & is_open], np.count_nonzero(counts == 2)
    hits = np.count_nonzero(np.isin(unique, now))
    if not hits:
        return False
    rate = (twins + 3 * twins**0.5 + 3) / len(remembered) * len(unique) / np.count_nonzero(counts == 1)
    expected = len(now) * rate
    return bool(hits > 2 * expected and special.pdtrc(hits - 1, expected) < 1e-4)
