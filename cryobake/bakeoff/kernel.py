"""Loops that array code cannot express, compiled only once they prove to be worth it."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PATIENCE_S = 0.4
"""About what it costs to import numba and load a compiled function."""
_ITEMS_PER_CALL = 512


class Kernel:
    """Decorates a loop over the items in its first argument, which updates the others in place.

    Most comparisons leave these loops a few milliseconds of work, far less than loading numba. So
    a loop is interpreted until it has used that much time, and is compiled from then on.
    """

    def __init__(self, loop: Callable[..., None]) -> None:
        self._loop = loop
        self._interpreted_s = 0.0

    def __call__(self, items: NDArray[np.int64], *state: Any) -> None:
        done = 0
        while done < len(items) and self._interpreted_s < _PATIENCE_S:
            start = time.thread_time()
            self._loop(items[done : done + _ITEMS_PER_CALL], *state)
            self._interpreted_s += time.thread_time() - start
            done += _ITEMS_PER_CALL
        if done < len(items):
            self._compiled(items[done:], *state)

    @cached_property
    def _compiled(self) -> Callable[..., None]:
        import numba

        compiled: Callable[..., None] = numba.njit(cache=True, nogil=True)(self._loop)
        return compiled
