"""What every estimator is made of: a start, the noise, the current mean and agreement with it."""

from dataclasses import dataclass, field

import numpy as np

from cryobake.arrays import Floats, Mask
from cryobake.averaging.members import Members
from cryobake.averaging.wiener import TINY, divide, signal_power

TOLERANCE = 2e-3
"""An iteration has converged once it moves less than this share of the total weight."""

_LOUDEST = 3.0  # times the median power: a louder image starts with less weight
_QUIETEST = 1e-4  # of the strongest ring's noise: a quieter ring has been filtered away
_PRIOR_IMAGES = 0.01  # how much the images' whole power counts as a measure of their noise
_INVERTED_SIGMAS = 4.0


@dataclass(frozen=True)
class Fit:
    """An estimator's verdict on n images."""

    weights: Floats
    """(n,) from 0 to 1."""
    kept: Mask
    inverted: Mask
    """(n,) the images that clearly show the mean with its contrast reversed."""
    changes: list[float] = field(default_factory=list)
    """The share of the total weight that each iteration moved."""
    converged: bool = True


@dataclass(frozen=True)
class Agreement:
    """How each of n whitened images x agrees with t, the mean seen through its CTF."""

    inner: Floats
    """<x, t>."""
    template: Floats
    """|t|²."""
    image: Floats
    """|x|²."""

    @property
    def correlation(self) -> Floats:
        """The cosine of the angle between x and t."""
        return divide(self.inner, np.sqrt(self.template * self.image))

    @property
    def amplitude(self) -> Floats:
        """The multiple of t that is nearest to x."""
        return divide(self.inner, self.template)

    @property
    def inverted(self) -> Mask:
        """Whether x holds a negative multiple of t, too large for chance or for unrelated junk."""
        clear = self.inner < -_INVERTED_SIGMAS * np.sqrt(self.template)
        return np.asarray(clear & (self.amplitude < -0.4))


def starting_weights(members: Members) -> Floats:
    """Return equal weights, but for images so loud that they would own the first mean."""
    power = members.power.sum(axis=1)
    usual = np.quantile(power[members.usable], 0.5, method="lower")
    return np.asarray(np.minimum(divide(np.asarray(_LOUDEST * usual), power), 1) ** 2)


def noise_power(members: Members, weights: Floats, amplitudes: Floats | float = 1.0) -> Floats:
    """Return the (rings,) noise per coefficient: what the best common signal leaves unexplained."""
    rings, share = members.band.rings, weights / weights.sum()
    numerator, denominator = members.sums(share * amplitudes, share * amplitudes**2)
    whole = share @ members.power
    residual = np.maximum(whole - rings.total(divide((numerator**2).sum(axis=0), denominator)), 0)
    spent = share @ share  # one image's worth of freedom goes into the signal
    prior = _PRIOR_IMAGES * spent
    noise = (residual + prior * whole) / (1 - spent + prior) / rings.sizes
    return np.asarray(np.maximum(noise, _QUIETEST * noise.max()) + TINY)


def agreement(members: Members, weights: Floats, noise: Floats, *, exact: bool) -> Agreement:
    """Compare each image with the weighted, CTF-corrected mean (equation 21).

    If `exact`, the noise is taken to be white and the division is not regularised.
    """
    rings = members.band.rings
    numerator, denominator = members.sums(weights)
    if exact:
        noise = np.full_like(noise, np.average(noise, weights=rings.sizes))
    else:
        spread = noise * (weights @ weights) / weights.sum()
        signal = signal_power((numerator**2).sum(axis=0), denominator, spread, rings)
        denominator = denominator + (spread / signal)[rings.ring]
    return Agreement(*members.compare(divide(numerator, denominator), noise))


def moved(before: Floats, after: Floats) -> float:
    """Return the share of the total weight that went from some images to others."""
    return float(np.abs(after / after.sum() - before / before.sum()).sum() / 2)
