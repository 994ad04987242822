"""How long computations report progress."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float, str], None]
"""Takes the fraction done and a few words on the current step. It cancels the work by raising."""


def silent(fraction: float, step: str) -> None:
    """Report nothing."""


def span(progress: Progress, start: float, end: float) -> Progress:
    """Return a reporter for a stage that covers `start` to `end` of the whole."""
    return lambda fraction, step: progress(start + fraction * (end - start), step)
