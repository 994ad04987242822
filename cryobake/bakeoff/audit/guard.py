"""Tells particles from the peaks of noise that a picker, or an alignment, can always find.

Either of two things shows that picks are real.
"""

import numpy as np

from cryobake.arrays import Floats

_SURE_SIGMAS = 3.5
_SEARCHED_AREA = 0.2
"""Square diameters in which the search about one position finds a peak."""
_SURPLUS = 2.0
_TAIL = 0.05


def shows_unseen_signal(unseen: Floats) -> bool:
    """Say whether picks match the references at frequencies that their alignment did not use."""
    return bool(unseen.mean() > _SURE_SIGMAS * unseen.std() / np.sqrt(len(unseen)))


def outnumbers_noise(match: Floats, density: float, decoys: Floats) -> bool:
    """Say whether there are far more good matches than the whole of the noise holds.

    This serves denoised micrographs and smooth particles, which have no fine detail. Noise is as
    often bright as dark, so `decoys`, the matches at random positions with the contrast inverted,
    tell how many peaks it has. `density` is the number of picks per square diameter.
    """
    start = np.quantile(decoys, 1 - _TAIL)
    decay = (decoys[decoys >= start] - start).mean() + 1e-9
    above = np.array([0.5, 0.25, 0.1])
    levels = np.quantile(match, 1 - above)
    counted = (decoys[:, None] >= levels).mean(axis=0)
    chance = np.where(levels > start, _TAIL * np.exp(-np.abs(levels - start) / decay), counted)
    return bool((above * density > _SURPLUS * chance / _SEARCHED_AREA).any())
