"""The task of a model of format 1 or 2, and what it knew of its nodes, in today's form."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..features import fingerprints
from ..features.recognition import SEEN, TESTED, KnownNodes, label_hashes
from ..tasks.examples.results import Arrays
from ..tasks.targets import Classes, MultiLabel

LINK_PARTS = ("train", "val", "test")


def task_description(stored: Mapping[str, Any], version: int) -> dict[str, Any]:
    """With what `Task.as_json` would have given."""
    if version == 1:
        kind, names = MultiLabel if stored["multi_label"] else Classes, stored["class_names"]
        stored = {**stored, **kind(kind.metrics[0], names, names, temperature=stored["temperature"]).as_json()}
    found = {"examples": "pairs" if stored["task"] == "links" else "nodes", "walks_by_id": False, **stored}
    if stored["task"] == "numbers":  # it kept the range as outputs, and had one margin for all nodes
        ends = np.array([stored["lowest"], stored["highest"]]) * stored["spread"] + stored["mean"]
        found["least"], found["most"] = (stored["unit"] * np.sinh(ends) if stored["unit"] else ends).tolist()
        found |= {"band_unit": 0.0, "centres": (0.0,), "below": (-stored["margin"],), "above": (stored["margin"],)}
    return found


def known_nodes(arrays: Mapping[str, np.ndarray]) -> Arrays:
    """They knew the nodes that had a label, a sample of edges, and all ids only if their inputs needed those."""
    all_ids, edges = np.zeros(0, np.uint64), arrays.get("known.edges", np.zeros((2, 0), np.uint64))
    if sample := min((name for name in arrays if name.endswith(".sample_edges")), default=None):
        all_ids = _hashed(arrays[sample.replace("sample_edges", "ids")].tolist())
        edges = all_ids[arrays[sample]]
    if "seen_ids" in arrays:
        seen, tested = ([node.decode() for node in arrays[name].tolist()] for name in ("seen_ids", "test_ids"))
        ids, labels = _hashed(seen + tested), label_hashes(arrays["seen_labels"])
        roles = np.repeat(np.array([SEEN, TESTED], np.uint8), [len(seen), len(tested)])
    elif "known.train" in arrays:
        ids, labels, roles = all_ids, np.zeros(0, np.uint16), np.full(len(all_ids), SEEN, np.uint8)
    else:
        ids, labels, roles = (arrays[f"known.{name}"] for name in ("ids", "labels", "roles"))
    ids = np.concatenate([ids, np.setdiff1d(np.append(all_ids, edges), ids)])

    def padded(array: np.ndarray) -> np.ndarray:
        return np.pad(array, (0, len(ids) - len(array)))

    _, surroundings, values, _ = map(padded, arrays.get("known.prints", np.zeros((4, 0), np.uint32)))
    columns = {"": [json.loads(arrays["known.columns"].tobytes())] if "known.columns" in arrays else []}
    degrees, neighbours = np.full((2, len(ids)), -1, np.int32)
    sources, targets = fingerprints.find(edges, ids)
    neighbours[sources] = targets
    values, described = values[None][: len(columns[""])], np.frombuffer(json.dumps(columns).encode(), np.uint8)
    known = KnownNodes(ids, padded(roles), padded(labels), values, surroundings, degrees, neighbours, described)
    return known.arrays() | {name: arrays[name] for part in LINK_PARTS if (name := f"known.{part}") in arrays}


def _hashed(ids: list[str]) -> np.ndarray:
    return fingerprints.of_spellings(ids)[1]
