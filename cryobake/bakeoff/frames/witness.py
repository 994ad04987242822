"""What the frame check needs of its evidence, be that another set or the images."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from cryobake.arrays import Floats, Indices, Points
from cryobake.picks import PickSet

MOST_PICKS = 600
"""Of the set under test. The check's cost does not grow with the set."""
_MOST_ON_A_MICROGRAPH = 50_000


class Peak(NamedTuple):
    """The shift at which picks agree best with a witness."""

    shift_px: Floats
    """(2,): to be added to the picks."""
    strength: float
    """How far the agreement there is above chance. It compares frames under one witness."""
    is_plain: bool
    """Whether neither chance nor a repeating pattern could explain it."""


class Witness(Protocol):
    """Knows where the particles are on a few micrographs."""

    @property
    def sample(self) -> PickSet:
        """Some picks of the set under test, on those micrographs."""

    @property
    def radius_px(self) -> float:
        """About half a particle."""

    @property
    def bounds(self) -> Points:
        """(2, 2): the least and the greatest (x, y) of particles in the right frame."""

    @property
    def own_bounds(self) -> Points:
        """(2, 2): the same for the set under test, as it lies."""

    def locate(self, xy: Points, micrograph: Indices, reach_px: Floats) -> Peak:
        """Try shifts of up to (2,) `reach_px` on picks that lie on the sample's micrographs."""


def bounds_of(picks: PickSet) -> Points:
    """Return the least and the greatest (x, y) of a set, which a few stray picks do not sway."""
    xy = _bounded(picks.xy[:: len(picks) // 10_000 + 1])
    stray = len(xy) // 200
    low, high = np.sort(xy, axis=0)[[stray, -1 - stray]]
    margin = (high - low) * (stray + 1) / max(len(xy) - 1 - 2 * stray, 1)
    return np.array([low - margin, high + margin])


def sample_of(picks: PickSet, micrographs: Sequence[str], most: int = MOST_PICKS) -> PickSet:
    """Return up to `most` distinct picks on some micrographs, whatever the order of their rows."""
    distinct = {name: _distinct(_bounded(picks.on(name))) for name in micrographs}
    sample = PickSet.from_arrays(distinct)
    return sample.where(np.random.default_rng(0).permutation(len(sample)) < most)


def enough_of(micrographs: Sequence[str], counts: Indices, least: int, most: int) -> list[str]:
    """Choose between `least` and `most` micrographs with picks, the fullest first.

    The very fullest are passed over if there are many, since they are often full of junk.
    """
    ranked = sorted(
        (-count, name) for name, count in zip(micrographs, counts.tolist(), strict=True) if count
    )
    ranked = ranked[len(ranked) // 10 :][:most]
    needed = np.searchsorted(np.cumsum([-count for count, _ in ranked]), MOST_PICKS) + 1
    return [name for _, name in ranked[: max(int(needed), least)]]


def _bounded(xy: Points) -> Points:
    """Pull in absurd coordinates, whose squares would overflow."""
    return np.clip(xy, -1e7, 1e7)


def _distinct(xy: Points) -> Points:
    some = xy[:: len(xy) // _MOST_ON_A_MICROGRAPH + 1]
    places = np.sort(some[:, 0] + 1j * some[:, 1])  # several times quicker than `np.unique`
    places = places[np.diff(places, prepend=np.inf) != 0]
    return np.column_stack([places.real, places.imag])
