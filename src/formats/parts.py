"""The words for the parts of a split, and a split that comes as columns beside the features."""

import re
from collections.abc import Mapping

import numpy as np

from ..errors import MindGCNError
from ..graph import Reading, Split, text_of

SPELLINGS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "eval", "dev"),
    "test": ("test", "testing"),
}
PART_OF = {word: part for part, words in SPELLINGS.items() for word in words}
NO_PART = ("", "none", "unused", "unlabelled", "unlabeled", "na", "n/a", "nan", "-")
MASK_NAME = re.compile(rf"(?i)(?:is_|in_)?({'|'.join(PART_OF)})(?:_?mask|_set)?")
MARKED = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False, "nan": False}


def may_be_split(name: str) -> bool:
    return name.casefold() == "split" or bool(MASK_NAME.fullmatch(name))


def take_splits(
    attributes: Mapping[str, np.ndarray], reading: Reading, where: str, *, ask: bool
) -> tuple[dict[str, np.ndarray], tuple[Split, ...], list[str]]:
    """The other columns, the splits that these hold, and a note. A column with a stated role is no split.

    Without `ask`, as before a prediction, a word that names no part puts its node in none.
    """
    stated = {*reading.numbers, *reading.categories, *reading.text}
    free = {name: values for name, values in attributes.items() if name not in stated}
    splits = {name: split for name, values in free.items() if (split := _from_words(name, values, where, ask))}
    taken, found = list(splits), list(splits.values())

    masks = {name: mask for name in free if MASK_NAME.fullmatch(name) and (mask := _as_mask(free[name])) is not None}
    mask_of = {PART_OF[MASK_NAME.sub(r"\1", name).lower()]: mask for name, mask in masks.items()}
    if "train" in mask_of and len(mask_of) == len(masks) > 1:
        taken += masks
        found.append(Split(*(np.flatnonzero(mask_of.get(part, [])) for part in SPELLINGS)))
    elif ask and (lone := [name for name in masks if name.lower() not in PART_OF and "train" in name.lower()]):
        raise MindGCNError(
            f"{where}: {lone[0]!r} may be a feature, or part of a split. Write the split as one column of train, val "
            f"and test, or give --ignore {lone[0]}, or --categories {lone[0]} if it is a feature."
        )
    notes = [f"Took the split from {', '.join(taken)}."] if taken else []
    return {name: values for name, values in attributes.items() if name not in taken}, tuple(found), notes


def _from_words(name: str, values: np.ndarray, where: str, ask: bool) -> Split | None:
    is_named = name.casefold() == "split"
    if values.dtype != object and not is_named:
        return None
    distinct = set(values.tolist()) if values.dtype == object else set(np.unique(values[~np.isnan(values)]).tolist())
    if len(distinct) > 30 and not is_named:
        return None
    part_of = {value: PART_OF.get(text_of(value).lower()) for value in distinct}
    strays = sorted(
        text_of(value) for value in distinct if not part_of[value] and text_of(value).lower() not in NO_PART
    )
    if not is_named and not ("train" in part_of.values() and {"val", "test"} & {*part_of.values()}):
        return None
    if strays and ask:
        raise MindGCNError(
            f"{where}: column {name!r} looks like a split, but holds {strays[0]!r}, which is not train, val or test. "
            f"Correct that, or give --ignore {name}, or --categories {name} if it is a feature."
        )
    parts = np.array([part_of.get(value) or "" for value in values.tolist()])
    return Split(*(np.flatnonzero(parts == part) for part in SPELLINGS))


def _as_mask(values: np.ndarray) -> np.ndarray | None:
    marks = [MARKED.get(text_of(value).lower()) for value in values.tolist()]
    return None if None in marks else np.array(marks, bool)
