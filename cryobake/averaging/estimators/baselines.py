"""The plain mean, and the classical cut on correlation with it."""

import numpy as np

from cryobake.averaging.estimators.fit import (
    Agreement,
    Fit,
    agreement,
    noise_power,
    starting_weights,
)
from cryobake.averaging.members import Members
from cryobake.averaging.options import AverageOptions


def fit_mean(members: Members, options: AverageOptions) -> Fit:
    """Give every usable image the same weight."""
    inverted = with_plain_mean(members, exact=options.exact).inverted
    return Fit(members.usable.astype(float), members.usable, inverted)


def fit_cc(members: Members, options: AverageOptions) -> Fit:
    """Keep the images whose correlation with the plain mean reaches a threshold."""
    found = with_plain_mean(members, exact=options.exact)
    threshold = options.cc_threshold
    if threshold is None:
        threshold = float(np.median(found.correlation[members.usable])) / 2
    kept = members.usable & (found.correlation >= threshold)
    return Fit(kept.astype(float), kept, found.inverted)


def with_plain_mean(members: Members, *, exact: bool) -> Agreement:
    """Compare each image with the mean of all."""
    weights = starting_weights(members)
    return agreement(members, weights, noise_power(members, weights), exact=exact)
