"""Where a picker stops: the lowest score, and the allowed range of any other measure."""

import numpy as np
from scipy.special import ndtr

from cryobake.arrays import Floats, Mask

_STEPS = 400
_ALLOWED_SDS = 3.5
_LEAST_SPREAD = 0.05
"""Of a measure's median. Other micrographs differ more than the examples' own can show."""


def cutoff_from_examples(scores: Floats, example_scores: Floats) -> float:
    """Return the threshold with the best product of recall and precision.

    The examples give the recall. Precision is recall × particles / picks, so although the number
    of particles is unknown, the best product is the best recall² / picks (Lee and Liu 2003).
    The examples therefore need not be complete.
    """
    low, middle, high = np.quantile(example_scores, [0.16, 0.5, 0.84])
    spread = max((high - low) / 2, 0.1 * (middle - np.quantile(scores, 0.1)), 1e-9)
    width = spread * len(example_scores) ** -0.2  # Silverman's rule
    steps = np.linspace(max(scores.min(), low - 6 * spread), middle, _STEPS)
    recall = ndtr((example_scores - steps[:, None]) / width).mean(axis=1)
    return float(steps[np.argmax(recall**2 / _count_above(scores, steps))])


def cutoff_from_decoys(scores: Floats, decoy_scores: Floats) -> float | None:
    """Return the threshold with the best F1, if as many picks are false as decoys pass it.

    Decoys are the candidates of the same fields with their contrast inverted. The result is None
    if the real candidates nowhere outnumber them by more than chance.
    """
    steps = np.sort(scores)
    picks, false = _count_above(scores, steps), _count_above(decoy_scores, steps)
    sureness = (picks - false) / np.sqrt(picks + false)
    if not len(steps) or sureness.max() < 2.5:
        return None
    particles = (picks - false)[sureness >= 0.7 * sureness.max()].max()
    return float(steps[np.argmax(np.minimum(picks - false, particles) / (picks + particles))])


def allowed_range(example_measures: Floats) -> Floats:
    """Return (2, measures) limits that nearly all particles are within, from (n, measures)."""
    least, low, middle, high, most = np.quantile(
        example_measures, [0.01, 0.16, 0.5, 0.84, 0.99], axis=0
    )
    reach = _ALLOWED_SDS * np.maximum((high - low) / 2, _LEAST_SPREAD * np.abs(middle))
    return np.array([np.minimum(least, middle - reach), np.maximum(most, middle + reach)])


def within(measures: Floats, limits: Floats) -> Mask:
    """Say which rows of (n, measures) lie inside an `allowed_range`."""
    return np.asarray(np.all((measures >= limits[0]) & (measures <= limits[1]), axis=1))


def _count_above(scores: Floats, steps: Floats) -> Floats:
    return np.asarray(len(scores) - np.searchsorted(np.sort(scores), steps), np.float64)
