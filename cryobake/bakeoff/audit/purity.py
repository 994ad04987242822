"""From measures to the share of a group's picks that are particles.

A group is taken for a mixture of three things: particles, which match as the positives' particles
do; background, which matches as random positions do; and oddities, which are unlike either.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression

from cryobake.arrays import Floats, Indices, Mask
from cryobake.bakeoff.audit.scoring import Measures

DRAWS = 400
_ODD_SIGMAS = 4.0
_ODD_PARTICLES = 0.005
"""The share of true particles that is expected past those limits."""
_LEAST_SEPARATION = 0.1
_CUTS = (0.5, 0.7, 0.9)


@dataclass(frozen=True)
class Calibration:
    """How particles and background match. Arrays of `DRAWS` + 1 are an estimate, then resamples."""

    limits: Floats
    """(3,): more oddness than any of these is odd."""
    knots: Floats
    chances: Floats
    """That a match at each of the knots is a positive's rather than a random position's."""
    background: Floats
    """The mean chance of random positions."""
    lead: Floats
    """By how much that of the positives is higher."""
    pure: Floats
    """The share of particles among the positives that are not odd."""

    @classmethod
    def fit(cls, positives: Measures, negatives: Measures, rng: np.random.Generator) -> Self:
        """Compare picks like the teachers with random positions."""
        limits = _limits(positives, negatives)
        high, low = (_usual_matches(each, limits) for each in (positives, negatives))
        order = np.argsort(both := np.concatenate([high, low]), kind="stable")
        is_positive = order < len(high)
        weights = np.where(is_positive, 1 / len(high), 1 / len(low))
        knots, chances = both[order], isotonic_regression(is_positive, weights=weights).x
        high, low = (each[_resamples(len(each), rng)] for each in (high, low))
        of_high, of_low = (np.interp(each, knots, chances).mean(axis=1) for each in (high, low))
        # Few particles match as badly as most of the background, so each of these bounds the junk.
        bounds = [(high < np.quantile(low, q, axis=1)[:, None]).mean(axis=1) / q for q in _CUTS]
        junk = np.min(bounds, axis=0)
        return cls(limits, knots, chances, of_low, of_high - of_low, np.clip(1 - junk, 0, 1))

    @property
    def tells_apart(self) -> bool:
        """Whether the positives match clearly better than random positions."""
        return bool(self.lead[0] > _LEAST_SEPARATION)

    def usual_matches(self, group: Measures) -> Floats:
        """Return the matches of the picks that are not odd."""
        return _usual_matches(group, self.limits)

    def purity(self, group: Measures, rng: np.random.Generator) -> Floats:
        """Estimate a group's share of particles. It is not clipped, so that sums stay unbiased."""
        return self._purity(group, _resamples(len(group), rng))

    def estimate(self, group: Measures) -> float:
        """Do the same without resampling, for a group of any size."""
        return float(self._purity(group, np.arange(len(group))[None])[0])

    def _purity(self, group: Measures, rows: Indices) -> Floats:
        usual = _is_usual(group, self.limits)
        gain = np.interp(group.match, self.knots, self.chances) * usual
        surplus = gain[rows].mean(axis=1) - self.background * usual[rows].mean(axis=1)
        lead = np.maximum(self.lead, _LEAST_SEPARATION)
        return np.asarray(self.pure * surplus / lead / (1 - _ODD_PARTICLES))

    def probability(self, group: Measures, purity: float) -> Floats:
        """Return the chance that each pick of a group of that purity is a particle."""
        usual, pure = _is_usual(group, self.limits), max(float(self.pure[0]), 0.01)
        chance = np.interp(group.match, self.knots, self.chances).clip(0.001, 0.999)
        ratio = np.maximum((chance / (1 - chance) - (1 - pure)) / pure, 0.001)
        prior = np.clip(purity / max(usual.mean(), 1e-9), 0.001, 0.999)
        likely = prior * ratio / (prior * ratio + 1 - prior)
        if_odd = np.clip(purity * _ODD_PARTICLES / max(1 - usual.mean(), 1e-9), 0, 1)
        return np.asarray(likely * np.where(usual, 1, if_odd))


def _limits(positives: Measures, negatives: Measures) -> Floats:
    """Set limits well above the oddness of the positives that match clearly."""
    clear = positives.match >= min(np.quantile(negatives.match, 0.9), np.median(positives.match))
    middle, upper = np.quantile(positives.oddness[clear], [0.5, 0.75], axis=0)
    return np.asarray(middle + _ODD_SIGMAS * (upper - middle) / 0.675 + 1e-9)


def _is_usual(measures: Measures, limits: Floats) -> Mask:
    return np.asarray((measures.oddness <= limits).all(axis=1))


def _usual_matches(measures: Measures, limits: Floats) -> Floats:
    usual = _is_usual(measures, limits)
    return measures.match[usual] if usual.any() else measures.match


def _resamples(count: int, rng: np.random.Generator) -> Indices:
    """Return the rows as they are, and then `DRAWS` resamples of them."""
    return np.vstack([np.arange(count), rng.integers(count, size=(DRAWS, count))])
