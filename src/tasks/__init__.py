"""What is predicted. A task is a kind of example, from examples/, and what is asked about each, from targets/."""

from .task import Task, part_for, split_for_task

__all__ = ["Task", "part_for", "split_for_task"]
