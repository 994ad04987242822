"""Weights each image by the probability that it shows its class.

An image is explained in one of these ways, whose shares of the class are learned:

- inlier: an amplitude from 0.5 to 1.5 times its CTF times the mean of the *other* images, with
  that mean's uncertainty added to the noise;
- look-alike: the same with the mean's rotational average, plus a random signal with the spectrum
  of the remainder. This is the right particle at a wrong angle, or another view of it;
- junk: a random signal with the mean's spectrum, at one of several strengths, zero among them.
"""

from typing import NamedTuple

import numpy as np

from cryobake.arrays import Floats, Pixels
from cryobake.averaging.band import Band, Terms
from cryobake.averaging.estimators import w_estimator
from cryobake.averaging.estimators.fit import TOLERANCE, Fit, moved, noise_power
from cryobake.averaging.members import Members
from cryobake.averaging.options import AverageOptions
from cryobake.averaging.wiener import TINY, divide, signal_power

_AMPLITUDES = (0.5, 1.5)
_CLUTTER = (0.0,)
_LOOKALIKE = (0.5, 1.0, 2.0)
_JUNK = (0.0, 0.3, 1.0, 3.0)
_MOST_ITERATIONS = 50
_PRIOR = (2.0, 1.0)


class _Model(NamedTuple):
    """The class as the current weights give it."""

    weights: Pixels
    numerator: Pixels
    """(2, coefficients)."""
    precision: Pixels
    """(coefficients,) the regularised denominator."""
    round_mean: Pixels
    """(2, coefficients) the mean's rotational average."""
    noise: Floats
    """(rings,), like those below."""
    signal: Floats
    round_signal: Floats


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
    weights = np.minimum(start.weights / np.average(start.weights, weights=start.weights), 1)
    weights = np.where(start.inverted, 0, weights)
    amplitudes = np.ones(len(members))
    changes: list[float] = []
    for _ in range(_MOST_ITERATIONS):
        model = _model(members, weights, amplitudes)
        scores, amplitudes, levels = _score(members, model)
        scores[:, : len(_CLUTTER)] -= _strangeness(levels, weights)[:, None]
        before, weights = weights, np.zeros(len(members))
        weights[usable] = _inlier_probability(scores[usable])
        changes.append(moved(before, weights))
        if changes[-1] < TOLERANCE / 2:
            break
    return Fit(weights, weights >= 0.5, start.inverted, changes, changes[-1] < TOLERANCE / 2)


def _model(members: Members, weights: Floats, amplitudes: Floats) -> _Model:
    band, rings = members.band, members.band.rings
    noise = noise_power(members, weights, amplitudes)
    weights = weights / weights.max()
    numerator, denominator = members.sums(weights)
    spread = noise * (weights @ weights) / weights.sum()
    signal = signal_power((numerator**2).sum(axis=0), denominator, spread, rings)
    precision = denominator + np.maximum((noise / signal)[rings.ring], 1e-4 * denominator) + 1e-20
    round_mean = _rotational_average(band, numerator / precision)
    round_signal = np.minimum(rings.mean((round_mean**2).sum(axis=0)), signal)
    singles = (part.astype(np.float32) for part in (weights, numerator, precision, round_mean))
    return _Model(*singles, noise, signal, round_signal)


def _rotational_average(band: Band, mean: Floats) -> Floats:
    phase = -2 * np.pi * band.orders.sum(axis=0) * (band.side_px // 2) / band.side_px
    centred = np.stack([np.cos(phase), np.sin(phase)])
    _, shell = np.unique(np.rint(3 * np.hypot(*band.orders)), return_inverse=True)
    profile = np.bincount(shell, (mean * centred).sum(axis=0)) / np.bincount(shell)
    return np.asarray(profile[shell] * centred)


def _score(members: Members, model: _Model) -> tuple[Floats, Floats, Floats]:
    """Return each image's log-likelihood under each explanation, its amplitude and noise level."""
    band = members.band

    def match(terms: Terms, mean: Pixels) -> _Match:
        inner = np.einsum("...pk,...pk->...k", terms.products, mean)
        energy = np.einsum("...pk,...pk->...k", mean, mean)
        return _Match(band.ring_sums(inner), band.ring_sums(terms.ctf_squares * energy))

    def score(rows: slice, terms: Terms) -> tuple[Floats, Floats, Floats]:
        own = model.weights[rows, None]
        uncertainty = 1 / (model.precision - own * terms.ctf_squares)
        others = (model.numerator - own[:, None] * terms.products) * uncertainty[:, None]
        leverage = band.ring_sums(terms.ctf_squares * uncertainty) / band.rings.sizes
        transfer = band.ring_sums(terms.ctf_squares) / band.rings.sizes
        matches = match(terms, others), match(terms, model.round_mean)
        return _explain(band, model, members.power[rows], leverage, transfer, *matches)

    scores, amplitudes, levels = map(np.concatenate, zip(*members.map(score), strict=True))
    return scores, amplitudes, levels


def _explain(
    band: Band,
    model: _Model,
    power: Floats,
    leverage: Floats,
    transfer: Floats,
    inlier: _Match,
    lookalike: _Match,
) -> tuple[Floats, Floats, Floats]:
    """Score images from their (images, rings) sums."""
    sizes, signal = band.rings.sizes, model.signal * transfer
    quiet = 1 / (1 + signal / model.noise) ** 2
    levels = (power * quiet / (model.noise + signal)).sum(axis=1) / (quiet @ sizes) + 1e-6
    noise = levels[:, None] * model.noise + TINY

    def unexplained(variance: Floats) -> Floats:
        return np.asarray(-band.coverage / 2 * (power / variance + sizes * np.log(variance)).sum(1))

    def explained(match: _Match, variance: Floats) -> Floats:
        inner, template = (band.coverage * (sums / variance).sum(axis=1) for sums in match)
        return unexplained(variance) + _over_amplitudes(inner, template)

    remainder = (model.signal - model.round_signal) * transfer
    doubt = leverage * model.noise
    scores = [
        *(explained(inlier, noise + doubt + scale * signal) for scale in _CLUTTER),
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
    """Learn the share of each explanation, and return the posterior of the inliers' ones."""
    inliers, others = len(_CLUTTER), scores.shape[1] - len(_CLUTTER)
    prior = np.r_[np.full(inliers, _PRIOR[0] / inliers), np.full(others, _PRIOR[1] / others)]
    likelihood = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -200))
    shares = prior
    for _ in range(30):
        shares = prior + shares * ((1 / (likelihood @ shares)) @ likelihood)
    inlier = likelihood[:, :inliers] @ shares[:inliers]
    return np.asarray(inlier / (inlier + likelihood[:, inliers:] @ shares[inliers:]))
