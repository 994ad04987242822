"""Regularises the division by the CTF, ring by ring.

A weighted mean is N / D, with N the sum of w c x and D that of w c². Where D is small that is
all noise, so the mean is taken as N / (D + noise / signal), with both powers read from the data.
"""

import numpy as np

from cryobake.arrays import Floats
from cryobake.averaging.fourier import Rings

TINY = 1e-100
"""Guards divisions whose numerator is zero whenever their denominator is."""


def signal_power(
    numerator_power: Floats, denominator: Floats, noise: Floats, rings: Rings
) -> Floats:
    """Estimate the CTF-free signal's power in each ring from |N|² and D.

    `noise` is (rings,): the variance of N per unit of D. No ring is given less than the standard
    error of its estimate, so none is erased.
    """
    expected = noise * rings.total(denominator)
    excess = rings.total(numerator_power) - expected
    error = expected * np.sqrt(2 / np.maximum(rings.sizes, 1))
    return np.asarray(np.maximum(excess, error) / (rings.total(denominator**2) + TINY) + TINY)


def divide(numerator: Floats, denominator: Floats) -> Floats:
    """Return the quotient, with 0 where the denominator is 0."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))
