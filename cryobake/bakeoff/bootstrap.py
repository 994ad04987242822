"""Intervals and paired tests, by resampling micrographs.

Micrographs are the independent units: picks on one share its ice, defocus and junk. Percentile
intervals are too short with the dozen micrographs that a truth set often has, so the bootstrap
gives the standard error and Student's t the width.
"""

from dataclasses import dataclass

import numpy as np

from cryobake.arrays import Floats
from cryobake.bakeoff.rates import f1_of, ratio

LEVEL = 0.95
RESAMPLES = 2000

_DRAWS_AT_ONCE = 10**6


@dataclass(frozen=True)
class Resampled:
    """Several sets' precision, recall and F1, on the same resamples. NaN marks what is unknown."""

    observed: Floats
    """(3, sets)"""
    resampled: Floats
    """(3, sets, resamples)"""
    micrographs: int

    @classmethod
    def of(cls, counts: Floats) -> "Resampled":
        """Resample (4, sets, micrographs) counts: test picks, right, truth picks, found."""
        micrographs = counts.shape[2]
        rng = np.random.default_rng(0)  # so that a verdict can be reproduced
        sums = []
        parts = min(RESAMPLES * micrographs // _DRAWS_AT_ONCE + 1, RESAMPLES)
        for part in np.array_split(np.arange(RESAMPLES), parts):
            draws = rng.integers(max(micrographs, 1), size=(len(part), micrographs))
            draws += micrographs * np.arange(len(part))[:, None]
            times = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
            sums.append(counts @ times.T.astype(np.float64))
        return cls(_rates(counts.sum(axis=2)), _rates(np.concatenate(sums, axis=2)), micrographs)

    def intervals(self) -> Floats:
        """Return (3, sets, 2) lower and upper limits."""
        # The arcsine evens out a rate's variance, and keeps the limits between 0 and 1.
        angle = np.arcsin(np.sqrt(self.observed))
        half = self._quantile() * self._error(np.arcsin(np.sqrt(self.resampled)))
        limits = np.sin(np.clip(np.stack([angle - half, angle + half], axis=2), 0, np.pi / 2)) ** 2
        return np.stack(
            [np.minimum(limits[..., 0], self.observed), np.maximum(limits[..., 1], self.observed)],
            2,
        )

    def lead(self, first: int) -> tuple[Floats, Floats, Floats]:
        """Return a set's lead in F1 over each later set, its interval's half width, and p-value."""
        from scipy.special import stdtr

        observed, resampled = self.observed[2], self.resampled[2]
        lead = observed[first] - observed[first + 1 :]
        error = self._error(resampled[first] - resampled[first + 1 :])
        t = np.where((lead == 0) & (error == 0), 0, ratio(lead, error))
        return lead, self._quantile() * error, 2 * stdtr(self.micrographs - 1, -np.abs(t))

    def _quantile(self) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.micrographs - 1, (1 + LEVEL) / 2))

    def _error(self, resampled: Floats) -> Floats:
        """Return the standard error along the last axis, less the bootstrap's small-sample bias."""
        known = np.isfinite(resampled).sum(axis=-1)
        mean = ratio(np.nansum(resampled, axis=-1), known)
        variance = ratio(np.nansum((resampled - mean[..., None]) ** 2, axis=-1), known)
        return np.sqrt(ratio(variance * self.micrographs, max(self.micrographs - 1, 0)))


def holm(p_values: Floats) -> Floats:
    """Adjust p-values for their number, by Holm's step-down method. NaN stays, and is no test."""
    tests = np.isfinite(p_values).sum()
    order = np.argsort(p_values)[:tests]
    adjusted = p_values.copy()
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1))
    return np.minimum(adjusted, 1)


def _rates(sums: Floats) -> Floats:
    test_picks, right, truth_picks, found = sums
    precision, recall = (
        np.minimum(ratio(right, test_picks), 1),
        np.minimum(ratio(found, truth_picks), 1),
    )
    return np.stack([precision, recall, f1_of(precision, recall)])
