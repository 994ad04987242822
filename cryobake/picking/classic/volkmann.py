"""Volkmann: the motif reduced to 40 locations, and only sharp peaks kept."""

import numpy as np

from cryobake.arrays import Floats, Pixels
from cryobake.picking.classic.correlation import bank, candidates, local_correlation
from cryobake.picking.classic.preparation import band_passed
from cryobake.picking.classic.study import Study
from cryobake.picking.classic.thresholds import allowed_range
from cryobake.picking.classic.windows import radii
from cryobake.picking.field import Field
from cryobake.picking.filters import blur
from cryobake.picking.peaks import Peaks, cut_patches
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress

_LOCATIONS = 40
_SPOT_SIGMA_PX = 1.0
"""Each location stands for the weighted mean of the pixels this near it."""
_SHOULDER_PX = 3


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Reduce the mean of the examples, and learn how sharp their peaks are."""
    study = Study.of(lesson, progress)
    arrays = bank(reduced(study.views(most=1)[0])[None])
    maps = [local_correlation(image, arrays) for image in study.images]
    found = [candidates(scores, study.diameter_px) for scores in maps]
    sharpness = [_sharpness(*each) for each in zip(maps, found, strict=True)]
    least = allowed_range(np.concatenate(sharpness)[study.example_rows(found)])[0]
    found = [peaks.take(each >= least) for peaks, each in zip(found, sharpness, strict=True)]
    return Learnt({**arrays, "sharpness": np.array(least)}, study.threshold(found))


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score by the correlation at the locations, where its peak is sharp enough."""
    scores = local_correlation(band_passed(field), arrays)
    peaks = candidates(scores, field.diameter_px)
    return peaks.take(_sharpness(scores, peaks) >= arrays["sharpness"])


def reduced(motif: Pixels) -> Pixels:
    """Approximate a window by 40 weighted spots, each put where most is still unexplained."""
    side = len(motif)
    y, x = np.indices(motif.shape)
    spots, rest = [], motif
    for _ in range(_LOCATIONS):
        row, column = divmod(int(np.abs(blur(rest, _SPOT_SIGMA_PX)).argmax()), side)
        spots.append(np.exp(-0.5 * (np.hypot(y - row, x - column) / _SPOT_SIGMA_PX) ** 2).ravel())
        weights = np.linalg.lstsq(np.transpose(spots), motif.ravel())[0]
        rest = motif - (weights @ spots).reshape(side, side).astype(np.float32)
    return motif - rest


def _sharpness(scores: Pixels, peaks: Peaks) -> Floats:
    """Return how far the score falls from each peak to the circle round it."""
    side = 2 * _SHOULDER_PX + 1
    circle = np.rint(radii(side)) == _SHOULDER_PX
    return np.asarray(peaks.score - cut_patches(scores, peaks.xy, side)[:, circle].mean(axis=1))
