"""Where noise ends and particles begin, among the z-scores of candidates.

Decoys are the candidates of the same field with its contrast inverted. Noise makes as many of them
as of false candidates, and particles make none.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cryobake.arrays import Floats, Indices

_PRIOR_PEAKS = 15
"""What the expected population weighs against one field's own peaks."""
_FAINTEST = 0.5
"""Of the particles' mean z. Whatever is fainter is something else, however clear of the noise."""
_SURE = 3.0
_CANDIDATES_PER_DECOY = 4
_NOISE_REACH = 4.5


class Population(NamedTuple):
    """A Gaussian over z-scores."""

    mean: float
    sd: float

    def log_density(self, z: Floats) -> Floats:
        """Return the logarithm of the density, up to a constant."""
        return np.asarray(-0.5 * ((z - self.mean) / self.sd) ** 2 - np.log(self.sd))


def describe(z: Floats) -> Population:
    """Fit a Gaussian to the quantiles of some particles' z-scores."""
    low, middle, high = np.quantile(z, [0.16, 0.5, 0.84])
    return Population(middle, max((high - low) / 2, 0.12 * middle, 0.5))


def excess(z: Floats, decoys: Floats) -> tuple[float, float]:
    """Return the z above which candidates most surely outnumber decoys, and how surely, in σ."""
    if not len(z):
        return np.inf, 0.0
    z, real, false = _counts(z, decoys)
    sureness = (real - false) / np.sqrt(real + false)
    return float(z[sureness.argmax()]), float(sureness.max())


def noise_ceiling(decoys: Floats) -> float:
    """Return a z-score that noise next to never reaches."""
    noise = _noise(decoys)
    return noise.mean + _NOISE_REACH * noise.sd


def split(z: Floats, decoys: Floats, expected: Population) -> float:
    """Return the z at which one field's candidate is as likely a particle as noise.

    A mixture of two Gaussians is fitted, starting from the decoys and the `expected` particles.
    """
    if excess(z, decoys)[1] < _SURE:
        return max(noise_ceiling(decoys), _FAINTEST * expected.mean)
    noise = most = _noise(decoys)
    particles = expected
    least = _outnumbering(z, decoys)
    z = np.minimum(z, expected.mean + 3 * expected.sd)
    share = (np.sum(z > expected.mean) + 0.5) / (len(z) + 1)
    for _ in range(20):
        chance = expit(_log_odds(z, particles, noise, share)) * (z > noise.mean)
        share = (chance.sum() + 0.5) / (len(z) + 1)
        particles, fitted = _update(z, chance, expected), _update(z, 1 - chance, most)
        noise = Population(min(fitted.mean, most.mean), min(fitted.sd, 1.2 * most.sd))
    grid = np.linspace(noise.mean, particles.mean + 2 * particles.sd, 400)
    likelier = grid[_log_odds(grid, particles, noise, share) > 0]
    crossing = float(likelier.min(initial=grid[-1]))
    return max(crossing, _FAINTEST * particles.mean, least)


def _outnumbering(z: Floats, decoys: Floats) -> float:
    """Return the lowest z above which there are several candidates for each decoy."""
    z, real, false = _counts(z, decoys)
    return float(z[real >= _CANDIDATES_PER_DECOY * false].min(initial=z[0]))


def _counts(z: Floats, decoys: Floats) -> tuple[Floats, Indices, Indices]:
    """Sort `z` from the top, and count the candidates and the decoys that reach each."""
    z = np.sort(z)[::-1]
    return z, np.arange(1, len(z) + 1), len(decoys) - np.searchsorted(np.sort(decoys), z)


def _noise(decoys: Floats) -> Population:
    if len(decoys) < 10:
        return Population(2.5, 0.6)  # the peaks of white noise of unit variance
    middle, upper = np.quantile(decoys, [0.5, 0.84])
    return Population(middle, max(upper - middle, 0.3))


def _log_odds(z: Floats, particles: Population, noise: Population, share: float) -> Floats:
    prior: float = np.log(share / (1 - share))
    return particles.log_density(z) - noise.log_density(z) + prior


def _update(z: Floats, weights: Floats, prior: Population) -> Population:
    total = weights.sum() + _PRIOR_PEAKS
    mean = (weights @ z + _PRIOR_PEAKS * prior.mean) / total
    variance = (weights @ (z - mean) ** 2 + _PRIOR_PEAKS * prior.sd**2) / total
    return Population(mean, np.sqrt(variance))
