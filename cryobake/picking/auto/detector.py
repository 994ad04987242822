"""Tells particles from noise and junk, given what is typical of the particles' peaks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cryobake.arrays import Floats, Mask
from cryobake.picking.auto.candidates import Candidates
from cryobake.picking.auto.harmonics import DIAMETER
from cryobake.picking.auto.threshold import Population, describe, split

_LEAST_EXCESS = np.log([1.8, 1.8, 1.4, 1.4, 1.35])
"""Junk has at least this much more of each kind of bulk than the median particle."""
_MOST_EXCESS = np.log([3, 5, 2, 2, 2])
_DRIFT = np.log(1.5)
"""How far defocus and ice may move the particles' bulk from one micrograph to the next."""
_RIDGE = 0.6
_RIM_PX = DIAMETER / 4


class Verdicts(NamedTuple):
    """What a `Detector` makes of one scene's candidates."""

    margin: Floats
    """How far each z-score is above the scene's threshold."""
    excess_bulk: Floats
    """(n, 5), with 0 for the median particle and 1 at the limit."""
    clean: Mask
    """Neither too bulky nor on a line."""
    wanted: Mask
    """Of a view that is to be picked."""
    whole: Mask
    """Not cut in two by the image's edge."""

    @property
    def accepted(self) -> Mask:
        """The particles."""
        return (self.margin > 0) & self.clean & self.wanted & self.whole

    @property
    def strength(self) -> Floats:
        """The log-odds of a particle against noise."""
        return 3 * np.arcsinh(self.margin)

    @property
    def log_odds(self) -> Floats:
        """A score that is positive for the `accepted`, and rises with the margin."""
        vetoed = ~(self.clean & self.wanted & self.whole)
        return np.where(vetoed, np.minimum(self.strength, 0) - 3, self.strength)


class Detector(NamedTuple):
    """What is typical of the particles' peaks."""

    z: Floats
    """Their z-scores' mean and standard deviation."""
    bulk: Floats
    tolerance: Floats
    """By how much each kind of bulk may exceed the typical."""
    wanted: Mask
    """For each template, whether it is the particle or a rival."""

    def verdicts(self, candidates: Candidates) -> Verdicts:
        """Judge one scene's candidates, at a threshold of that scene's own."""
        expected, wanted = Population(*self.z), self.wanted[candidates.view]
        strong = candidates.z > expected.mean - expected.sd
        sure = candidates.bulk[wanted & strong]
        drift = np.median(np.vstack([sure - self.bulk, np.zeros((5, len(self.bulk)))]), axis=0)
        typical = self.bulk + np.clip(drift, -_DRIFT, _DRIFT)
        excess = (candidates.bulk - typical) / self.tolerance
        # The fringes of an ice grain pass for faint particles.
        in_fringe = (candidates.nearby_density > typical[0] + 1.3 * self.tolerance[0]) & ~strong
        clean = np.all(excess < 1, axis=1) & (candidates.ridge < _RIDGE) & ~in_fringe
        whole = candidates.rim_px >= _RIM_PX
        noise_or_particle = whole & ((clean & wanted) | (candidates.z < expected.mean / 2))
        threshold = split(candidates.z[noise_or_particle], candidates.decoys, expected)
        return Verdicts(candidates.z - threshold, excess, clean, wanted, whole)

    def admitting(self, found: Sequence[Candidates], marked: Sequence[Mask]) -> "Detector":
        """Widen the tolerances to take in all the examples but a few slips."""
        pairs = zip(found, marked, strict=True)
        excess = np.vstack([self.verdicts(each).excess_bulk[rows] for each, rows in pairs])
        usual = np.quantile(excess, 0.99, axis=0, method="lower")
        return self._replace(tolerance=self.tolerance * np.maximum(1, 1.15 * usual))


def is_compact(candidates: Candidates) -> Mask:
    """Say which candidates are not at the rim, nor just points along an edge or a filament."""
    return (candidates.ridge < _RIDGE) & (candidates.rim_px >= _RIM_PX)


def detector_of(found: Sequence[Candidates], particles: Sequence[Mask], wanted: Mask) -> Detector:
    """Describe those of each scene's candidates that are taken to be `particles`."""
    pairs = list(zip(found, particles, strict=True))
    bulks = [each.bulk[rows] for each, rows in pairs if rows.any()]
    typical = np.median(np.vstack(bulks), axis=0)
    deviations = [bulk - (np.median(bulk, axis=0) if len(bulk) > 5 else typical) for bulk in bulks]
    spread = np.quantile(np.vstack(deviations), 0.75, axis=0) / 0.675
    z = describe(np.concatenate([each.z[rows] for each, rows in pairs]))
    return Detector(
        np.array(z), typical, np.clip(3.5 * spread, _LEAST_EXCESS, _MOST_EXCESS), wanted
    )
