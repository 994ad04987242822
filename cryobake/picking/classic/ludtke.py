"""Ludtke: one reference turned in steps of 5°, local correlation, and several thresholds."""

import numpy as np

from cryobake.arrays import Floats, Pixels
from cryobake.picking.classic.correlation import bank, correlation_peaks
from cryobake.picking.classic.preparation import band_passed
from cryobake.picking.classic.study import Study
from cryobake.picking.classic.thresholds import within
from cryobake.picking.classic.windows import radii
from cryobake.picking.field import Field
from cryobake.picking.peaks import Peaks, cut_patches
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress

_TURNS = 72


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Make the one reference, and set every threshold from the examples."""
    study = Study.of(lesson, progress)
    arrays = bank(study.views(most=1), _TURNS)
    found = study.search(lambda image: correlation_peaks(image, arrays, study.diameter_px))
    limits, found = study.screen(
        found, lambda image, peaks: _measures(image, peaks, study.diameter_px)
    )
    return Learnt({**arrays, "limits": limits}, study.threshold(found))


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score by the local correlation coefficient, where density and contrast are in range."""
    image = band_passed(field)
    peaks = correlation_peaks(image, arrays, field.diameter_px)
    return peaks.take(within(_measures(image, peaks, field.diameter_px), arrays["limits"]))


def _measures(image: Pixels, peaks: Peaks, diameter_px: int) -> Floats:
    """Return the mean and the standard deviation of the pixels within each candidate."""
    side = diameter_px | 1
    pixels = cut_patches(image, peaks.xy, side)[:, radii(side) < 0.4 * diameter_px]
    return np.column_stack([pixels.mean(axis=1), pixels.std(axis=1)]).astype(np.float64)
