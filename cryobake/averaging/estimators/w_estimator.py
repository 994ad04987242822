"""The w-estimator of Huang and Tagare (2016): equation 21, iterated with the weights of equation 6.

w(x, t) = |<x, t>| / (|x| |t|) exp(-beta |x - t <x, t> / |t|²|²),   beta = 1e-5 / sigma²
"""

import numpy as np

from cryobake.arrays import Floats, Mask
from cryobake.averaging.estimators.fit import (
    TOLERANCE,
    Agreement,
    Fit,
    agreement,
    moved,
    noise_power,
    starting_weights,
)
from cryobake.averaging.members import Members
from cryobake.averaging.options import AverageOptions
from cryobake.averaging.wiener import divide

BETA = 1e-5
"""For noise of unit variance."""

_MOST_ITERATIONS = 300
_NOISE_UPDATES = 2
_FAINTEST_INLIER = 0.5  # the lower end of the paper's amplitude factor


def fit(members: Members, options: AverageOptions) -> Fit:
    """Iterate to the fixed point. The largest weight is scaled to 1."""
    weights = starting_weights(members)
    noise = noise_power(members, weights)
    tolerance = TOLERANCE / 100 if options.exact else TOLERANCE
    changes: list[float] = []
    for iteration in range(_MOST_ITERATIONS):
        found = agreement(members, weights, noise, exact=options.exact)
        if not found.inner.any():  # the images cancel out, so none is nearer the mean than another
            return Fit(members.usable.astype(float), members.usable, found.inverted)
        before, weights = weights, paper_weights(found)
        changes.append(moved(before, weights))
        if iteration < _NOISE_UPDATES:
            # Junk is not noise: a high power of the weights leaves little of it in the residual.
            noise = noise_power(members, weights**3, found.amplitude)
        elif changes[-1] < tolerance:
            break
    return Fit(weights, _keep(found, weights), found.inverted, changes, changes[-1] < tolerance)


def paper_weights(found: Agreement) -> Floats:
    """Evaluate equation 6, up to a factor that makes the largest weight 1."""
    residual = found.image - found.inner * found.amplitude
    excess = np.maximum(residual - residual[found.inner != 0].min(), 0)
    weights = np.abs(found.correlation) * np.exp(-BETA * excess)
    return np.asarray(weights / weights.max())


def _keep(found: Agreement, weights: Floats) -> Mask:
    """Keep what has half the weight that is usual at its CTF, give or take its noise.

    A weight grows with the contrast that the CTF lets through, so a cut on the weights themselves
    would reject images for being close to focus.
    """
    contrast = np.sqrt(found.template)
    relative = np.sign(found.inner) * divide(weights, contrast)
    order = np.argsort(relative)
    usual = order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]
    error = divide(np.ones(1), contrast * abs(found.amplitude[usual]))
    return np.asarray((weights > 0) & (relative / relative[usual] >= _FAINTEST_INLIER - error))
