"""Finds the pairs of picks that lie within a radius, on many micrographs at once."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cryobake.arrays import Floats, Indices, Mask
from cryobake.limits import CLOSE_PAIRS
from cryobake.picks import PickSet

SLACK_PX = 1e-9
"""Added to every radius, so that a distance equal to it matches in spite of rounding."""

# A sort key packs a pick's micrograph, its horizontal strip and its step along that strip.
_STRIP_BITS, _STEP_BITS = 20, 24
_STEPS_PER_RADIUS = 16

_BATCH_PICKS = 30_000  # keeps the working arrays in the processor's cache
_CANDIDATES_AT_ONCE = 10**6


class Pairs(NamedTuple):
    """Close pairs, as positions in two `SortedPicks`."""

    first: Indices
    second: Indices
    squared_px: Floats

    def where(self, keep: Mask) -> "Pairs":
        """Keep some pairs."""
        kept = np.flatnonzero(keep)
        return Pairs(self.first[kept], self.second[kept], self.squared_px[kept])


def all_micrographs(sets: Iterable[PickSet]) -> tuple[str, ...]:
    """Return the micrographs that any set lists, sorted."""
    return tuple(sorted({name for picks in sets for name in picks.micrographs}))


def positions_in(picks: PickSet, micrographs: Sequence[str]) -> Indices:
    """Return where a set lists each of `micrographs`, or -1."""
    position = {name: i for i, name in enumerate(picks.micrographs)}
    return np.array([position.get(name, -1) for name in micrographs], dtype=np.int64)


def rows_on(picks: PickSet, micrographs: Sequence[str]) -> tuple[Indices, Indices]:
    """Return the first row and the number of rows that a set has on each of `micrographs`."""
    listed = positions_in(picks, micrographs)
    return picks.offsets[listed], np.append(np.diff(picks.offsets), 0)[listed]


def listed_by(picks: PickSet, micrographs: Sequence[str]) -> Mask:
    """Say for each of `micrographs` whether the set covers it, if only with an empty file."""
    return positions_in(picks, micrographs) >= 0


def ranges(starts: Indices, counts: Indices) -> Indices:
    """Concatenate `arange(start, start + count)` over all starts and counts."""
    rows: Indices = np.repeat(starts - (np.cumsum(counts) - counts), counts)
    rows += np.arange(len(rows))
    return rows


class Batches:
    """Several sets, cut into runs of micrographs that are searched together."""

    def __init__(
        self, sets: Sequence[PickSet], micrographs: Sequence[str], radius_px: float
    ) -> None:
        self._sets, self._micrographs, self._radius_px = sets, micrographs, radius_px
        self._rows = [rows_on(picks, micrographs) for picks in sets]
        most = np.max([counts for _, counts in self._rows], axis=0).astype(np.float64)
        # The second term bounds a batch's close pairs, even if all its picks are on one spot.
        load = np.maximum((most + 1) / _BATCH_PICKS, most**2 / CLOSE_PAIRS.value)
        self.runs = _runs(load)

    def sorted(self, run: slice) -> list["SortedPicks"]:
        """Return each set's picks on one of `runs`."""
        return [
            SortedPicks(picks, starts[run], counts[run], self._micrographs[run], self._radius_px)
            for picks, (starts, counts) in zip(self._sets, self._rows, strict=True)
        ]


class SortedPicks:
    """A set's picks on a run of micrographs, sorted along strips that are two radii high."""

    def __init__(
        self,
        picks: PickSet,
        starts: Indices,
        counts: Indices,
        micrographs: Sequence[str],
        radius_px: float,
    ) -> None:
        self.counts = counts
        self.micrograph = np.repeat(np.arange(len(counts)), counts)
        """(n,): each pick's micrograph, counted from the start of the run."""
        self._names = micrographs
        self._radius_px = radius_px + SLACK_PX
        rows = ranges(starts, counts)
        xy = picks.xy.take(rows, axis=0)
        keys = self._keys_at(xy[:, 0], xy[:, 1], 0.0)
        order = np.argsort(keys)
        self.rows = rows[order]
        """(n,): each pick's row in its set."""
        self.x, self.y, self._keys = xy[:, 0][order], xy[:, 1][order], keys[order]

    def __len__(self) -> int:
        return len(self.rows)

    def close_to(self, other: "SortedPicks") -> Pairs:
        """Return, in order, every pair of a pick of this set and one of `other` in the radius."""
        keys, owners = other._reach
        starts = np.searchsorted(keys, self._keys - _STEPS_PER_RADIUS, side="left")
        counts = np.searchsorted(keys, self._keys + _STEPS_PER_RADIUS, side="right") - starts
        runs = [slice(0, len(self))]
        if counts.sum() > min(_CANDIDATES_AT_ONCE, CLOSE_PAIRS.value):
            crowding = np.bincount(self.micrograph, counts)
            CLOSE_PAIRS.check(crowding.max(), f"micrograph {self._names[int(crowding.argmax())]}")
            runs = _runs(counts / _CANDIDATES_AT_ONCE)
        parts = []
        for run in runs:
            first = np.repeat(np.arange(run.start, run.stop), counts[run])
            second = owners[ranges(starts[run], counts[run])]
            with np.errstate(over="ignore"):
                dx, dy = self.x[first] - other.x[second], self.y[first] - other.y[second]
                squared = dx * dx + dy * dy
            parts.append(Pairs(first, second, squared).where(squared <= self._radius_px**2))
        return Pairs(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _reach(self) -> tuple[Indices, Indices]:
        """Sorted keys that enter each pick in both strips its disc touches, and their picks."""
        lower = self._keys_at(self.x, self.y, -0.5)
        keys = np.concatenate([lower, lower + (1 << _STEP_BITS)])
        order = np.argsort(keys)
        return keys[order], np.tile(np.arange(len(self)), 2)[order]

    def _keys_at(self, x: Floats, y: Floats, strips_up: float) -> Indices:
        # The floor on the size keeps a tiny radius from running out of bits, and the margin
        # keeps rounding from putting a close pair one step too far apart.
        size = max(self._radius_px, 0.05) * (1 + 1e-6)
        strip = _cell(y, 2 * size, _STRIP_BITS, strips_up)
        step = _cell(x, size / _STEPS_PER_RADIUS, _STEP_BITS, 0.0)
        return (self.micrograph << (_STRIP_BITS + _STEP_BITS)) + (strip << _STEP_BITS) + step


def _cell(values: Floats, size: float, bits: int, shift: float) -> Indices:
    """Number cells of `size`. Far-flung values share the end cells, which loses no neighbour."""
    middle = 1 << (bits - 1)
    end = (middle - 2 * _STEPS_PER_RADIUS) * size
    return (np.clip(values, -end, end) * (1 / size) + (middle + shift)).astype(np.int64)


def _runs(load: Floats) -> list[slice]:
    """Cut a sequence into runs whose loads add up to about 1."""
    cuts = np.flatnonzero(np.diff(np.floor(np.cumsum(load) - load))) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(load)])]
