"""Circles against rectangles: each place goes to the outline that fits it better."""

from collections.abc import Sequence

import numpy as np

from cryobake.arrays import Indices, Mask, Pixels
from cryobake.picking.classic.correlation import candidates
from cryobake.picking.classic.study import Study
from cryobake.picking.peaks import Peaks

_WANTED_SHARE = 0.15


def wanted_outlines(study: Study, fits: Sequence[Pixels]) -> Mask:
    """Say which outlines win a fair share of the examples, from each image's (2, y, x) fits."""
    found = [candidates(each.max(axis=0), study.diameter_px) for each in fits]
    winners = np.concatenate([_winner(*each) for each in zip(fits, found, strict=True)])
    winners = winners[study.example_rows(found)]
    return np.bincount(winners, minlength=2) >= _WANTED_SHARE * len(winners)


def contest(fits: Pixels, wanted: Mask, diameter_px: int) -> Peaks:
    """Return the peaks of (2, y, x) fits at which a wanted outline wins."""
    peaks = candidates(fits.max(axis=0), diameter_px)
    return peaks.take(wanted[_winner(fits, peaks)])


def _winner(fits: Pixels, peaks: Peaks) -> Indices:
    x, y = np.rint(peaks.xy).astype(np.intp).T
    return np.asarray(fits[:, y, x].argmax(axis=0))
