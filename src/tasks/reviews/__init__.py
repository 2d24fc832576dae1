"""Where a trained model is right and wrong, as plain numbers and sentences for the panels that its task names."""

from .review import Outcome, Review

__all__ = ["Outcome", "Review"]
