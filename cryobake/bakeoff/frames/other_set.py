"""Another pick set as a witness: in the right frame, the offsets between the two pile up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cryobake.arrays import Floats, Indices, Points
from cryobake.bakeoff.frames.witness import Peak, bounds_of, enough_of, sample_of
from cryobake.bakeoff.neighbours import ranges, rows_on
from cryobake.picks import PickSet

_MOST_PARTICLES = 12_000
_CELLS_PER_RADIUS = 4
_LEAST_SURPRISE = 24.0  # in nats; a search tries about e^13 places
_LEAST_PAIRS = 12


@dataclass(frozen=True)
class OtherSet:
    """A `Witness` made of a set that is taken to be in the right frame."""

    sample: PickSet
    radius_px: float
    bounds: Points
    own_bounds: Points
    particles: PickSet
    """The other set's picks on the sample's micrographs, by ascending x on each."""

    @classmethod
    def of(cls, picks: PickSet, other: PickSet, radius_px: float) -> "OtherSet | None":
        """Return the witness, or None if the two sets share too little."""
        shared = np.minimum(np.diff(picks.offsets), rows_on(other, picks.micrographs)[1])
        if shared.sum() < _LEAST_PAIRS:
            return None
        names = enough_of(picks.micrographs, shared, least=4, most=200)
        particles, own = (sample_of(each, names, _MOST_PARTICLES) for each in (other, picks))
        bounds = bounds_of(particles)
        radius_px = _particle_radius(particles, bounds, radius_px)
        if not radius_px > 0:
            return None
        return cls(sample_of(picks, names), radius_px, bounds, bounds_of(own), particles)

    def locate(self, xy: Points, micrograph: Indices, reach_px: Floats) -> Peak:
        """Find the commonest offset from a pick to a pick of the other set."""
        cell_px = self.radius_px / _CELLS_PER_RADIUS
        cells = np.ceil(reach_px / cell_px).astype(np.int64) + _CELLS_PER_RADIUS
        owner, rows, offsets = self._offsets(xy, micrograph, np.multiply(cells, cell_px))
        column, row = (offsets / cell_px + cells).astype(np.int64).T
        width, height = 2 * cells + 1
        votes = np.bincount(row * width + column, minlength=width * height).reshape(height, width)
        for _ in range(2):  # sum over squares of one radius
            votes = np.cumsum(votes, axis=0)
            votes = (votes[_CELLS_PER_RADIUS:] - votes[:-_CELLS_PER_RADIUS]).T
        row, column = np.ogrid[: votes.shape[0], : votes.shape[1]]
        top_row, top_column = np.unravel_index(votes.argmax(), votes.shape)
        away = np.hypot(row - top_row, column - top_column) > 1.5 * _CELLS_PER_RADIUS
        shift = (np.array([top_column, top_row]) + 1 + _CELLS_PER_RADIUS / 2 - cells) * cell_px
        for _ in range(3):
            near = (np.abs(offsets - shift) <= self.radius_px / 2).all(axis=1)
            shift = np.median(offsets[near], axis=0) if near.any() else shift
        # A pick of either set counts once, however many of the other's surround it.
        pairs, agreeing = near.sum(), min(len(np.unique(ends[near])) for ends in (owner, rows))
        share = agreeing / max(pairs, 1)
        chance, rival = (share * votes[away].mean() + 0.05), share * votes[away].max()
        surprise = agreeing * np.log(max(agreeing, 1) / chance) - agreeing + chance
        stands_out = agreeing - chance > 2 * max(rival - chance, 0)
        plain = agreeing >= _LEAST_PAIRS and surprise >= _LEAST_SURPRISE and stands_out
        return Peak(shift, float(agreeing - chance), bool(plain))

    def _offsets(
        self, xy: Points, micrograph: Indices, reach_px: Floats
    ) -> tuple[Indices, Indices, Points]:
        """Return the picks and particles that are within reach of each other, and the offsets."""
        starts, stops = (
            np.searchsorted(self._keys, micrograph + 1j * (xy[:, 0] + side * reach_px[0]))
            for side in (-1, 1)
        )
        owner, rows = np.repeat(np.arange(len(xy)), stops - starts), ranges(starts, stops - starts)
        within = np.flatnonzero(
            np.abs(self.particles.xy[:, 1][rows] - xy[:, 1][owner]) < reach_px[1]
        )
        owner, rows = owner[within], rows[within]
        offsets = self.particles.xy.take(rows, axis=0) - xy.take(owner, axis=0)
        return owner, rows, np.clip(offsets, -reach_px, reach_px)

    @cached_property
    def _keys(self) -> NDArray[np.complex128]:
        """Complex numbers sort by their real part first, so these ascend."""
        return self.particles.index + 1j * self.particles.xy[:, 0]


def _particle_radius(particles: PickSet, bounds: Points, radius_px: float) -> float:
    """Estimate half a particle, since a comparison's radius may be far stricter or laxer.

    Particles seldom overlap, so the closest neighbours are about a diameter apart.
    """
    gaps = []
    for _, xy in list(particles.items())[:8]:
        some = xy[:: len(xy) // 50 + 1]
        apart = np.hypot(some[:, :1] - xy[:, 0], some[:, 1:] - xy[:, 1])
        gaps.append(np.where(apart > 0, apart, np.inf).min(axis=1, initial=np.inf))
    spacing = np.sqrt(np.prod(bounds[1] - bounds[0]) * len(particles.micrographs) / len(particles))
    closest = np.quantile(np.concatenate(gaps), 0.05, method="lower")
    least = min(closest / 2, (bounds[1] - bounds[0]).max() / 50)
    return float(min(max(radius_px, least, spacing / 50), spacing / 2))
