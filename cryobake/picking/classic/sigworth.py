"""Sigworth: whitening, eigenimages, and two statistics: motif amplitude and residual power."""

import numpy as np

from cryobake.arrays import Floats, Pixels
from cryobake.averaging.fourier import low_pass
from cryobake.picking.classic.correlation import bank, best_amplitude, candidates
from cryobake.picking.classic.preparation import whitened
from cryobake.picking.classic.study import Study
from cryobake.picking.classic.thresholds import within
from cryobake.picking.classic.windows import as_rows, disc
from cryobake.picking.field import Field
from cryobake.picking.peaks import Peaks, cut_patches
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress

_RESIDUAL_CYCLES_PER_PX = 0.25
"""The residual's power is summed up to here, since a wrong object leaves little beyond."""


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Reduce the whitened references to eigenimages, and bound both statistics."""
    study = Study.of(lesson, progress, whitened)
    arrays = bank(study.views())
    found = study.search(lambda image: candidates(best_amplitude(image, arrays), study.diameter_px))
    limits, found = study.screen(found, lambda image, peaks: _residual(image, peaks, arrays))
    return Learnt({**arrays, "limits": limits}, study.threshold(found))


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score by the motif's amplitude in standard deviations, where it leaves only noise behind."""
    image = whitened(field)
    peaks = candidates(best_amplitude(image, arrays), field.diameter_px)
    return peaks.take(within(_residual(image, peaks, arrays), arrays["limits"]))


def _residual(image: Pixels, peaks: Peaks, arrays: Arrays) -> Floats:
    """Return (n, 1) root mean squares of what is left once the best reference is subtracted."""
    templates = arrays["templates"]
    inside = disc(templates.shape[-1])
    windows = cut_patches(image, peaks.xy, len(inside))
    amplitudes = as_rows(windows) @ as_rows(templates).T
    windows -= amplitudes.max(axis=1)[:, None, None] * templates[amplitudes.argmax(axis=1)]
    left = low_pass(windows, _RESIDUAL_CYCLES_PER_PX)[:, inside]
    return np.sqrt(np.mean(left * left, axis=1, keepdims=True, dtype=np.float64))
