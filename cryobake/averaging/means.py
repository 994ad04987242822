"""Robust, CTF-corrected class means.

Each class is read twice: binned, to weigh its particles, and then in full, to sum them.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from cryobake.arrays import Floats, Indices, Pixels
from cryobake.averaging.band import Band, low_band, whole_band
from cryobake.averaging.estimators import ESTIMATORS
from cryobake.averaging.estimators.fit import Fit
from cryobake.averaging.members import Members, measure_members
from cryobake.averaging.options import AverageOptions
from cryobake.averaging.particles import Particles
from cryobake.averaging.results import FLAGS, ClassMean, ClassMeans
from cryobake.averaging.sums import Sums, ring_correlation, weighted_sums, wiener_term
from cryobake.errors import InputError
from cryobake.limits import CLASS_MEAN_PIXELS
from cryobake.parallel import thread_map
from cryobake.progress import Progress, silent, span

EXTREMES = 5
"""How many of a class's best and worst particles are shown, as in the paper's Fig. 12."""

_SMALL_CLASS_PIXELS = 2**24
_STEP = "Averaging classes"


class _Weighing(NamedTuple):
    whole: Fit
    half_weights: Floats
    """Each image's weight among its own half alone."""
    flags: Indices
    usable: Floats
    """1 or 0."""


def average(
    particles: Particles,
    options: AverageOptions | None = None,
    *,
    classes: Collection[int] | None = None,
    progress: Progress = silent,
) -> ClassMeans:
    """Weigh and average the particles of each class, or of the given class numbers.

    Means are on the images' grey scale. Where CTFs are known they are corrected for them.
    """
    chosen = options or AverageOptions()
    members = _select(particles, classes)
    CLASS_MEAN_PIXELS.check(len(members) * particles.box_px**2, f"{len(members):,} class means")
    total = sum(map(len, members.values()))

    def one(number: int, progress: Progress = silent) -> ClassMean:
        return _average_class(particles, number, members[number], chosen, progress)

    # Small classes share the cores out among them. A large one takes them all, and the memory.
    most = _SMALL_CLASS_PIXELS // max(particles.box_px, 64) ** 2
    small = [number for number, rows in members.items() if len(rows) <= most]
    done = sum(len(members[number]) for number in small)
    results = list(thread_map(one, small, span(progress, 0, done / total), _STEP))
    for number, rows in members.items():
        if len(rows) > most:
            named: Progress = lambda fraction, _: progress(fraction, _STEP)  # noqa: E731
            results.append(one(number, span(named, done / total, (done + len(rows)) / total)))
            done += len(rows)
    return ClassMeans(particles, chosen, tuple(sorted(results, key=lambda one: one.number)))


def weighing_band(box_px: int, options: AverageOptions) -> Band:
    """Return the coefficients that weights are computed from."""
    return whole_band(box_px) if options.exact else low_band(box_px)


def _select(particles: Particles, classes: Collection[int] | None) -> dict[int, Indices]:
    members = particles.members()
    if classes is not None:
        if absent := sorted(set(classes) - members.keys()):
            raise InputError(f"class {absent[0]} has no particles")
        members = {number: members[number] for number in sorted(set(classes))}
    if not members:
        raise InputError("there are no particles to average")
    return members


def _average_class(
    everything: Particles, number: int, rows: Indices, options: AverageOptions, progress: Progress
) -> ClassMean:
    # The halves are drawn at random, then laid one after the other, each in the order of its files.
    split = len(rows) // 2
    in_second = np.random.default_rng(len(rows)).permutation(len(rows)) >= split
    order = np.argsort(in_second, kind="stable")
    particles, back = everything[rows[order]], np.argsort(order)
    fit, half_weights, flags, usable = _weigh(particles, split, options, span(progress, 0, 0.4))

    weights = np.stack([fit.weights, half_weights, usable])
    halves = [
        weighted_sums(particles[half], weights[:, half], span(progress, start, start + 0.3))
        for half, start in zip(
            np.split(np.flatnonzero(usable), [int(usable[:split].sum())]), (0.4, 0.7), strict=True
        )
    ]
    robust, independent, plain = zip(*halves, strict=True)
    corrected = particles.ctfs is not None and not options.exact
    term, plain_term = wiener_term(*robust), wiener_term(*plain)

    def image(sums: Sums, term: Floats) -> Pixels:
        return sums.restored_image(term) if corrected else sums.plain_image()

    def mean_of(few: Indices) -> Pixels:
        return image(weighted_sums(particles[few], np.ones((1, len(few))))[0], plain_term)

    ranked = np.argsort(-fit.weights, kind="stable")
    ranked = ranked[usable[ranked] > 0]
    shown = min(EXTREMES, (len(ranked) + 1) // 2)
    best, worst = ranked[:shown], ranked[::-1][:shown]
    return ClassMean(
        number=number,
        rows=rows,
        weights=fit.weights[back],
        kept=fit.kept[back],
        flags=flags[back],
        mean=image(robust[0] + robust[1], term),
        plain_mean=image(plain[0] + plain[1], plain_term),
        best_rows=rows[order[best]],
        worst_rows=rows[order[worst]],
        best_mean=mean_of(best),
        worst_mean=mean_of(worst),
        frc=ring_correlation(independent[0], independent[1], wiener_term(*independent) * corrected),
        plain_frc=ring_correlation(plain[0], plain[1], plain_term * corrected),
        changes=np.array(fit.changes, dtype=float),
        converged=fit.converged,
    )


def _weigh(
    particles: Particles, split: int, options: AverageOptions, progress: Progress
) -> _Weighing:
    """Weigh a class as a whole, and its halves (before and from `split`) each on its own."""
    band = weighing_band(particles.box_px, options)
    with measure_members(particles, band, split, progress) as members:
        halves = [members.part(rows) for rows in (slice(0, split), slice(split, len(members)))]
        whole = _fit(members, options)
        half_weights = np.concatenate([_fit(half, options).weights for half in halves])
    faults = {
        "non-finite": members.non_finite,
        "blank": ~members.usable,
        "inverted": whole.inverted,
    }
    flags = np.select(list(faults.values()), [FLAGS.index(name) for name in faults])
    return _Weighing(whole, half_weights, flags, members.usable.astype(float))


def _fit(members: Members, options: AverageOptions) -> Fit:
    if not members.usable.any():
        return Fit(np.zeros(len(members)), members.usable, members.usable)
    return ESTIMATORS[options.method](members, options)
