"""Where a trained model is right and wrong, as plain numbers and sentences for the panels that its task names."""

from typing import Any

from ..links import Links
from ..numbers import Numbers
from ..task import Task
from ..two_classes import TwoClasses
from .classes import ClassReview
from .links import LinkReview
from .numbers import NumberReview
from .rare_class import RareClassReview
from .review import Outcome, Review

__all__ = ["Outcome", "Review", "review_of"]


def review_of(task: Task, outcome: Outcome) -> Any:
    """A `Review`, with the further methods that the task's own panels call."""
    if isinstance(task, Links):
        return LinkReview(task, outcome)
    if isinstance(task, Numbers):
        return NumberReview(task, outcome)
    if isinstance(task, TwoClasses) and task.seeks_rare_class:
        return RareClassReview(task, outcome)
    return ClassReview(task, outcome)
