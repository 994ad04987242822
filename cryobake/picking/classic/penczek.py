"""Penczek: a matched filter, from each micrograph's own CTF and noise spectrum."""

import numpy as np

from cryobake.arrays import Floats, Pixels
from cryobake.picking.classic.correlation import bank, correlation_peaks
from cryobake.picking.classic.study import Study
from cryobake.picking.field import Field
from cryobake.picking.filters import flatten, radial_filter, radial_power, whitening_gain, z_scores
from cryobake.picking.peaks import Peaks
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress

_RINGS = 64
_FREQUENCY = np.linspace(0, 1, _RINGS)  # as fractions of Nyquist
_FITTED = _FREQUENCY >= 0.25  # below this the particles' own power hides the CTF
_FIRST_ZEROS = np.geomspace(0.35, 1.1, 80)
_AMPLITUDE_PHASE = 0.15
_RINGS_EXPLAIN = 0.6
"""The share of the spectrum's ripple that a CTF must account for, to be believed."""


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Make three templates from the filtered fields, and turn them in steps of 10°."""
    study = Study.of(lesson, progress, _matched)
    arrays = bank(study.views())
    found = study.search(lambda image: correlation_peaks(image, arrays, study.diameter_px))
    return Learnt(arrays, study.threshold(found))


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score by the filter's output, normalised by its moving mean and variance."""
    return correlation_peaks(_matched(field), arrays, field.diameter_px)


def first_zero(power: Floats) -> float | None:
    """Return where the CTF first changes sign, as a fraction of Nyquist, from a `radial_power`.

    CTF² is fitted to the log spectrum beside a smooth background. The result is None if the
    spectrum shows no Thon ring.
    """
    background = np.linalg.qr(np.vander(_FREQUENCY[_FITTED], 3))[0]
    curves = np.vstack([np.log(power + 1e-12), _ctf(_FIRST_ZEROS[:, None]) ** 2])[:, _FITTED]
    ripples = curves - curves @ background @ background.T
    ripples /= np.linalg.norm(ripples, axis=1, keepdims=True) + 1e-9
    fits = ripples[1:] @ ripples[0]
    return float(_FIRST_ZEROS[fits.argmax()]) if fits.max() ** 2 > _RINGS_EXPLAIN else None


def _ctf(first_zero: Floats | float) -> Floats:
    """At this resolution defocus alone shapes the CTF, so no pixel size or voltage is needed."""
    return np.sin(_AMPLITUDE_PHASE + (np.pi - _AMPLITUDE_PHASE) * (_FREQUENCY / first_zero) ** 2)


def _matched(field: Field) -> Pixels:
    """Multiply by CTF / noise, of which the templates, cut from such fields, take half each."""
    flat = flatten(field.pixels, field.diameter_px)
    power = radial_power(flat, _RINGS)
    zero = first_zero(power)
    ctf = np.ones(_RINGS) if zero is None else _ctf(zero)
    past_peak = (zero or 1) / np.sqrt(2) < _FREQUENCY
    return z_scores(radial_filter(flat, np.where(past_peak, ctf, 1) * whitening_gain(power)))
