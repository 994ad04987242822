"""The images of one class within a band, held in memory or, past a budget, in a scratch file."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from cryobake.arrays import Floats, Mask, Pixels
from cryobake.averaging.band import Band, Measured, Terms
from cryobake.averaging.particles import Particles
from cryobake.parallel import thread_map
from cryobake.progress import Progress, silent

Result = TypeVar("Result")

MEMORY_BYTES = 700 * 2**20
"""How much of a class is held in memory."""
_BLOCK_COEFFICIENTS = 2**17


@dataclass(frozen=True)
class Members:
    """n images of a class. Their terms come in blocks, each with the rows that it covers."""

    band: Band
    blocks: list[tuple[slice, Callable[[], Terms]]]
    power: Floats
    """(n, rings): each image's |x|², summed over each ring."""
    non_finite: Mask
    heartbeat: Callable[[], None]
    """Called as blocks are worked through, so that a long fit can be cancelled."""

    def __len__(self) -> int:
        return len(self.power)

    @property
    def usable(self) -> Mask:
        """(n,) the images that can have a weight."""
        return np.asarray(self.power.any(axis=1))

    def part(self, rows: slice) -> Self:
        """Return the images from `rows.start` to `rows.stop`, which must lie between blocks."""
        blocks = [
            (slice(block.start - rows.start, block.stop - rows.start), load)
            for block, load in self.blocks
            if rows.start <= block.start < rows.stop
        ]
        return replace(
            self, blocks=blocks, power=self.power[rows], non_finite=self.non_finite[rows]
        )

    def map(self, work: Callable[[slice, Terms], Result]) -> Iterator[Result]:
        """Yield `work(rows, terms)` for each block."""
        return thread_map(
            lambda block: work(block[0], block[1]()), self.blocks, lambda *_: self.heartbeat()
        )

    def sums(self, weights: Floats, ctf_weights: Floats | None = None) -> tuple[Floats, Floats]:
        """Return the weighted sums of c x, as (2, coefficients), and of c², as (coefficients,)."""
        first = _single(weights)
        second = first if ctf_weights is None else _single(ctf_weights)

        def add(rows: slice, terms: Terms) -> tuple[Pixels, Pixels]:
            flat = terms.products.reshape(len(terms.products), -1)
            return first[rows] @ flat, second[rows] @ terms.ctf_squares

        numerator, denominator = np.zeros((2, len(self.band.index))), np.zeros(len(self.band.index))
        for products, ctf_squares in self.map(add):
            numerator += products.reshape(2, -1)
            denominator += ctf_squares
        return numerator, denominator

    def compare(self, mean: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
        """Return <x, c mean>, |c mean|² and |x|² for each image, whitened by (rings,) `noise`."""
        metric = self.band.rings.multiplicity / noise[self.band.rings.ring]
        along, energy = _single(mean * metric).ravel(), _single((mean**2).sum(axis=0) * metric)

        def project(_: slice, terms: Terms) -> Pixels:
            flat = terms.products.reshape(len(terms.products), -1)
            return np.stack([flat @ along, terms.ctf_squares @ energy])

        inner, template = np.concatenate(list(self.map(project)), axis=1, dtype=float)
        return inner, template, self.power @ (1 / noise)


@contextmanager
def measure_members(
    particles: Particles, band: Band, split: int = 0, progress: Progress = silent
) -> Iterator[Members]:
    """Read every image once. No block straddles the row `split`."""
    step = max(1, _BLOCK_COEFFICIENTS // len(band.index))
    starts = [*range(0, split, step), *range(split, len(particles), step), len(particles)]
    spans = list(map(slice, starts, starts[1:]))
    blocks: list[tuple[slice, Callable[[], Terms]]] = []
    facts = []
    with ExitStack() as stack:
        scratch = None
        measured = thread_map(lambda rows: _measure(particles[rows], band), spans, progress)
        for rows, (terms, *others) in zip(spans, measured, strict=True):
            facts.append(others)
            if 12 * len(band.index) * rows.stop <= MEMORY_BYTES:
                blocks.append((rows, partial(Terms, *terms)))
            else:
                scratch = scratch or _Scratch(stack.enter_context(tempfile.TemporaryFile()))
                blocks.append((rows, scratch.put(terms)))
        power, non_finite = (np.concatenate(column) for column in zip(*facts, strict=True))
        yield Members(band, blocks, power, non_finite, lambda: progress(1.0, ""))


def _measure(particles: Particles, band: Band) -> Measured:
    count, size = len(particles), len(band.index)
    whole = Measured(
        Terms(np.empty((count, 2, size), np.float32), np.empty((count, size), np.float32)),
        np.empty((count, len(band.rings.sizes))),
        np.empty(count, bool),
    )
    for rows in particles.batches():
        batch = particles[rows]
        some = band.measure(batch, band.shrink(batch.load()))
        outs: tuple[NDArray[Any], ...] = (*whole.terms, *whole[1:])
        for out, values in zip(outs, (*some.terms, *some[1:]), strict=True):
            out[rows] = values
    return whole


def _single(values: Floats) -> Pixels:
    """Convert to float32 without subnormal numbers, which slow a product down a hundredfold."""
    size = np.abs(values)
    return np.where(size > 1e-12 * size.max(), values, 0).astype(np.float32)


class _Scratch:
    """Blocks in a temporary file. They are read back and not mapped, so memory stays bounded."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()

    def put(self, terms: Terms) -> Callable[[], Terms]:
        offset = self._file.tell()
        for array in terms:
            np.save(self._file, array)
        return partial(self._get, offset)

    def _get(self, offset: int) -> Terms:
        with self._lock:
            self._file.seek(offset)
            return Terms(np.load(self._file), np.load(self._file))
