"""Counts per micrograph, and the rates that follow from their sums."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cryobake.arrays import Floats, Indices
from cryobake.bakeoff.matching import Side
from cryobake.models import Report

ROUTINE_FNR, ROUTINE_FPR = 0.25, 0.10
"""The 25/10 rule of Zhu et al. (2004): good enough for routine use."""


class Counts(NamedTuple):
    """Sums over one set's picks. Each field has one value per micrograph, or per resample."""

    picks: Floats
    matched: Floats
    duplicates: Floats
    squared_px: Floats
    """The sum of the squared distances to their matches."""


class Scores(Report):
    """A test set against a truth set. A rate is None where its denominator is 0."""

    truth_picks: int
    test_picks: int
    false_negatives: int
    false_positives: int
    fnr: float | None
    """Missed truth picks / truth picks."""
    fpr: float | None
    """Unmatched test picks / test picks, which statisticians call the false discovery rate."""
    precision: float | None
    recall: float | None
    f1: float | None
    localisation_error_px: float | None
    """The root mean square distance from a found truth pick to its match."""
    duplicates: int
    """Test picks within the radius of a truth pick that another test pick is paired with."""
    meets_25_10: bool
    """FNR at most 25% and FPR under 10%."""


def count(side: Side, micrograph: Indices, micrographs: int) -> Floats:
    """Return the fields of `Counts` as (4, micrographs), given each pick's micrograph."""
    bounds = np.searchsorted(micrograph, np.arange(micrographs + 1))
    counts = np.zeros((len(Counts._fields), micrographs))
    counts[0] = np.diff(bounds)
    occupied = np.flatnonzero(counts[0])
    for row, values in enumerate([side.matched, side.duplicate, side.distance_px**2], start=1):
        counts[row, occupied] = np.add.reduceat(values, bounds[occupied], dtype=np.float64)
    return counts


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """Divide, giving NaN for 0 / 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.divide(part, whole), dtype=np.float64)


def f1_of(precision: Floats, recall: Floats) -> Floats:
    """Return the harmonic mean: 0 if nothing matches, and NaN only if both sets are empty."""
    f1 = np.nan_to_num(ratio(2 * precision * recall, precision + recall))
    return np.where(np.isnan(precision) & np.isnan(recall), np.nan, f1)


def rates_of(truth: Counts, test: Counts) -> Floats:
    """Return precision, recall and F1, stacked along a new first axis."""
    precision, recall = ratio(test.matched, test.picks), ratio(truth.matched, truth.picks)
    return np.stack([precision, recall, f1_of(precision, recall)])


def or_none(value: float | Floats) -> float | None:
    """Return a number as JSON can hold it."""
    return float(value) if np.isfinite(value) else None


class Tally(NamedTuple):
    """A test set against a truth set, on each micrograph that the truth covers."""

    micrographs: Sequence[str]
    truth: Floats
    """(4, micrographs): the fields of `Counts`."""
    test: Floats

    def pooled(self) -> Scores:
        """Score the counts summed over micrographs."""
        return _scores(self.truth.sum(axis=1, keepdims=True), self.test.sum(axis=1)[:, None])[0]

    def by_micrograph(self) -> dict[str, Scores]:
        """Score each micrograph by itself."""
        return dict(zip(self.micrographs, _scores(self.truth, self.test), strict=True))


def _scores(truth_counts: Floats, test_counts: Floats) -> list[Scores]:
    truth, test = Counts(*truth_counts), Counts(*test_counts)
    missed, spurious = truth.picks - truth.matched, test.picks - test.matched
    fnr, fpr = ratio(missed, truth.picks), ratio(spurious, test.picks)
    precision, recall, f1 = rates_of(truth, test)
    error_px = np.sqrt(ratio(truth.squared_px, truth.matched))
    return [
        Scores(
            truth_picks=round(truth.picks[i]),
            test_picks=round(test.picks[i]),
            false_negatives=round(missed[i]),
            false_positives=round(spurious[i]),
            fnr=or_none(fnr[i]),
            fpr=or_none(fpr[i]),
            precision=or_none(precision[i]),
            recall=or_none(recall[i]),
            f1=or_none(f1[i]),
            localisation_error_px=or_none(error_px[i]),
            duplicates=round(test.duplicates[i]),
            meets_25_10=bool(fnr[i] <= ROUTINE_FNR and fpr[i] < ROUTINE_FPR),
        )
        for i in range(len(f1))
    ]
