"""Weights each image by the probability that it shows its class.

An image is explained in one of these ways, whose shares of the class are learned:

- inlier: an amplitude from 0.5 to 1.5 times its CTF times the mean of the *other* images, with
  that mean's uncertainty added to the noise;
- look-alike: the same with that mean's rotational average, plus a random signal with the spectrum
  of the remainder. This is the right particle at a wrong angle, or another view of it;
- junk: a random signal with the mean's spectrum, at one of several strengths, zero among them.
"""

from typing import NamedTuple

import numpy as np

from cryobake.arrays import Floats, Pixels
from cryobake.averaging.band import Terms
from cryobake.averaging.estimators import w_estimator
from cryobake.averaging.estimators.fit import TOLERANCE, Fit, moved, noise_power
from cryobake.averaging.estimators.profiles import Profiles
from cryobake.averaging.members import Members
from cryobake.averaging.options import AverageOptions
from cryobake.averaging.wiener import TINY, divide, signal_power

_AMPLITUDES = (0.5, 1.5)
_LOOKALIKE = (0.5, 1.0, 2.0)  # powers of the random signal, against the remainder's
_JUNK = (0.0, 0.3, 1.0, 3.0)  # and against the mean's
_PRIOR_INLIERS, _PRIOR_OTHERS = 2.0, 1.0  # imagined images, which steady a small class's shares
_FEW_IMAGES = 12
_HOPELESS = 20.0  # log-odds: an image this strange says nothing of the explanations' shares
_MOST_ITERATIONS = 50


class _Model(NamedTuple):
    """The class as the current weights give it."""

    weights: Pixels
    numerator: Pixels
    """(2, coefficients)."""
    precision: Pixels
    """(coefficients,) the regularised denominator."""
    noise: Floats
    """(rings,) per coefficient."""
    signal: Floats
    """(rings,) per coefficient, before the CTF."""


class _Match(NamedTuple):
    """(images, rings) sums of <x, t> and |t|² for a template t."""

    inner: Floats
    template: Floats


def fit(members: Members, options: AverageOptions) -> Fit:
    """Run expectation-maximisation from the w-estimate."""
    start = w_estimator.fit(members, options)
    usable = members.usable
    if usable.sum() < 2:
        return start
    first = np.minimum(start.weights / np.average(start.weights, weights=start.weights), 1)
    weights = first = np.where(start.inverted, 0, first)
    amplitudes, profiles = np.ones(len(members)), Profiles(members)
    # Few images give a rough model, under which likelihoods are overconfident, and each rejection
    # makes it rougher. So a small class's scores are tempered, and its model stays near the start.
    confidence = 1 / (1 + (_FEW_IMAGES / usable.sum()) ** 2)
    changes: list[float] = []
    for _ in range(_MOST_ITERATIONS):
        anchor = _FEW_IMAGES / (_FEW_IMAGES + weights.sum())
        model = _model(members, weights + anchor * (1 - weights) * first, amplitudes)
        scores, amplitudes, levels = _score(members, profiles, model)
        scores *= confidence
        strangeness = _strangeness(levels, weights)
        scores[:, 0] -= strangeness
        judged = usable & (strangeness < _HOPELESS)
        before, weights = weights, np.zeros(len(members))
        weights[judged] = _inlier_probability(scores[judged])
        changes.append(moved(before, weights))
        if changes[-1] < TOLERANCE / 2:
            break
    return Fit(weights, weights >= 0.5, start.inverted, changes, changes[-1] < TOLERANCE / 2)


def _model(members: Members, weights: Floats, amplitudes: Floats) -> _Model:
    rings = members.band.rings
    noise = noise_power(members, weights, amplitudes)
    weights = weights / weights.max()
    numerator, denominator = members.sums(weights)
    spread = noise * (weights @ weights) / weights.sum()
    signal = signal_power((numerator**2).sum(axis=0), denominator, spread, rings)
    precision = denominator + np.maximum((noise / signal)[rings.ring], 1e-4 * denominator) + 1e-20
    singles = [part.astype(np.float32) for part in (weights, numerator, precision)]
    return _Model(singles[0], singles[1], singles[2], noise, signal)


def _match_others(members: Members, model: _Model) -> tuple[_Match, Floats]:
    """Match each image to the others' mean, whose variance comes too, in units of the noise."""
    band = members.band

    def ring_sums(rows: slice, terms: Terms) -> Floats:
        products, ctf_squares = terms
        own = model.weights[rows, None]
        uncertainty: Pixels = np.reciprocal(model.precision - own * ctf_squares)
        others = products * -own[:, None]
        others += model.numerator
        inner = np.einsum("ipk,ipk->ik", products, others)
        template = np.einsum("ipk,ipk->ik", others, others)
        leverage = ctf_squares * uncertainty
        inner *= uncertainty
        template *= uncertainty
        template *= leverage
        return np.stack([band.ring_sums(values) for values in (inner, template, leverage)])

    inner, template, leverage = np.concatenate(list(members.map(ring_sums)), axis=1)
    return _Match(inner, template), leverage / band.rings.sizes


def _score(members: Members, profiles: Profiles, model: _Model) -> tuple[Floats, Floats, Floats]:
    """Return each image's log-likelihood under each explanation, its amplitude and noise level."""
    band, power = members.band, members.power
    inlier, leverage = _match_others(members, model)
    lookalike = _Match(*profiles.match_others(model.weights, model.precision))
    sizes, signal = band.rings.sizes, model.signal * profiles.transfer
    quiet = 1 / (1 + signal / model.noise) ** 2
    levels = (power * quiet / (model.noise + signal)).sum(axis=1) / (quiet @ sizes) + 1e-6
    noise = levels[:, None] * model.noise + TINY

    def unexplained(variance: Floats) -> Floats:
        return np.asarray(-band.coverage / 2 * (power / variance + sizes * np.log(variance)).sum(1))

    def explained(match: _Match, variance: Floats) -> Floats:
        inner, template = (band.coverage * (sums / variance).sum(axis=1) for sums in match)
        return unexplained(variance) + _over_amplitudes(inner, template)

    round_signal = profiles.power(model.weights, model.precision) / sizes
    remainder = np.maximum(model.signal - round_signal, 0) * profiles.transfer
    doubt = leverage * model.noise
    scores = [
        explained(inlier, noise + doubt),
        *(explained(lookalike, noise + doubt + scale * remainder) for scale in _LOOKALIKE),
        *(unexplained(noise + scale * signal) for scale in _JUNK),
    ]
    amplitudes = divide(*((sums / noise).sum(axis=1) for sums in inlier))
    return np.stack(scores, axis=1), np.clip(amplitudes, *_AMPLITUDES), levels


def _over_amplitudes(inner: Floats, template: Floats) -> Floats:
    """Return the log of the mean of exp(a inner - a² template / 2) over the amplitudes a."""
    from scipy.special import log_ndtr

    low, high = _AMPLITUDES
    root = np.sqrt(np.maximum(template, 1e-6))
    centre, half = -np.abs(inner / root - root * (low + high) / 2), root * (high - low) / 2
    upper, lower = log_ndtr(centre + half), log_ndtr(centre - half)
    mass = upper + np.log(-np.expm1(np.minimum(lower - upper, -1e-12)))
    return np.asarray((inner / root) ** 2 / 2 + mass + np.log(np.sqrt(2 * np.pi) / (2 * half)))


def _strangeness(levels: Floats, weights: Floats) -> Floats:
    """Return the log-odds against an inlier whose noise is far from that of the others.

    In loud noise no explanation beats another, yet such an image would swamp the mean.
    """
    logs = np.log(levels)
    distance = np.abs(logs - np.quantile(logs, 0.5, weights=weights, method="inverted_cdf"))
    usual = np.quantile(distance, 0.5, weights=weights, method="inverted_cdf")
    return np.asarray((np.maximum(distance - max(np.log(3), 6 * usual), 0) / 0.2) ** 2)


def _inlier_probability(scores: Floats) -> Floats:
    """Learn the share of each explanation, and return the posterior of the first."""
    from scipy.special import digamma

    others = scores.shape[1] - 1
    prior = np.r_[_PRIOR_INLIERS, np.full(others, _PRIOR_OTHERS / others)]
    likelihood = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -200))
    shares = prior
    for _ in range(30):
        counts = prior + shares * ((1 / (likelihood @ shares)) @ likelihood)
        shares = np.exp(digamma(counts))  # variational Bayes, which drops needless explanations
    inlier = likelihood[:, 0] * shares[0]
    return np.asarray(inlier / (inlier + likelihood[:, 1:] @ shares[1:]))
