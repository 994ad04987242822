"""How a set's rates change with its score threshold, and with the radius."""

import numpy as np

from cryobake.arrays import Floats
from cryobake.bakeoff.bipartite import gains_by_score
from cryobake.bakeoff.neighbours import SLACK_PX, Batches, Pairs
from cryobake.bakeoff.options import Matching
from cryobake.bakeoff.outcomes import Admitted
from cryobake.bakeoff.rates import f1_of, or_none, ratio
from cryobake.bakeoff.rules import Rules
from cryobake.models import Report
from cryobake.parallel import thread_map
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent

SWEEP_FACTORS = (0.125, 0.25, 0.375, 0.5, 0.75, 1.0, 1.25, 1.5)
"""The radii of a sweep, as multiples of the comparison's own."""

_CURVE_POINTS = 200


class Curve(Report):
    """Precision and recall of the picks that score at least each threshold, highest first."""

    thresholds: list[float]
    """About 200 of the set's scores. The other figures are taken over all of them."""
    precision: list[float]
    recall: list[float]
    average_precision: float
    """The sum over thresholds of the precision times the gain in recall."""
    best_threshold: float
    """The highest of those that give the best F1."""
    best_f1: float


class SweepPoint(Report):
    """The rates at one radius."""

    radius_px: float
    precision: float | None
    recall: float | None
    f1: float | None


def precision_recall_curve(
    truth: PickSet, test: PickSet, rules: Rules, progress: Progress = silent
) -> Curve | None:
    """Return the curve, or None if `test` has no scores or either set no picks.

    Every pick of `test` must lie on a micrograph that `truth` lists.
    """
    if test.score is None or not len(test) or not len(truth):
        return None
    score = test.score
    batches = Batches([truth, test], truth.micrographs, rules.radius_px)

    def run_hits(run: slice) -> tuple[Floats, Floats]:
        truths, tests = batches.sorted(run)
        return _hits(tests.close_to(truths), score[tests.rows], len(truths), rules.matching)

    parts = thread_map(run_hits, batches.runs, progress, "Tracing the precision-recall curve")
    found, right = map(np.concatenate, zip(*parts, strict=True))
    thresholds = np.unique(score)
    picks = _at_least(score, thresholds)
    precision, recall = _at_least(right, thresholds) / picks, _at_least(found, thresholds)
    recall /= len(truth)
    f1 = f1_of(precision, recall)
    best = int(f1.argmax())
    # Spaced by picks kept and by recall alike, so that a long tail of junk leaves enough detail.
    progress_along = picks / len(test) + recall
    stops = np.linspace(progress_along[0], progress_along[-1], _CURVE_POINTS)
    shown = np.union1d(np.searchsorted(progress_along, stops), [best])
    return Curve(
        thresholds=thresholds[::-1][shown].tolist(),
        precision=precision[shown].tolist(),
        recall=recall[shown].tolist(),
        average_precision=float(precision @ np.diff(recall, prepend=0)),
        best_threshold=float(thresholds[::-1][best]),
        best_f1=float(f1[best]),
    )


def radius_sweep(sets: Admitted, rules: Rules, progress: Progress = silent) -> list[SweepPoint]:
    """Score the test set at each of `SWEEP_FACTORS` times the radius."""
    radii = [factor * rules.radius_px for factor in SWEEP_FACTORS]
    counted = [sets.counted_at(radius_px) for radius_px in radii]
    batches = Batches([sets.truth, sets.test], sets.truth.micrographs, max(radii))

    def count_run(run: slice) -> Floats:
        truths, tests = batches.sorted(run)
        pairs, counts = tests.close_to(truths), []
        for radius_px, keep in zip(radii, counted, strict=True):
            close = pairs.squared_px <= (radius_px + SLACK_PX) ** 2
            within = pairs.where(close & keep[tests.rows][pairs.first])
            found, right = _hits(within, np.zeros(len(tests)), len(truths), rules.matching)
            counts.append([len(found), len(right)])
        return np.array(counts, dtype=np.float64)

    found, right = sum(
        thread_map(count_run, batches.runs, progress, "Sweeping the radius"), np.zeros(2)
    ).T
    precision, recall = ratio(right, np.sum(counted, axis=1)), ratio(found, len(sets.truth))
    return [
        SweepPoint(radius_px=radius_px, precision=or_none(p), recall=or_none(r), f1=or_none(f1))
        for radius_px, p, r, f1 in zip(
            radii, precision, recall, f1_of(precision, recall), strict=True
        )
    ]


def _hits(pairs: Pairs, score: Floats, truths: int, matching: Matching) -> tuple[Floats, Floats]:
    """Return the thresholds at which truth picks are found, and at which test picks are right."""
    if matching == "one-to-one":
        gains = score[gains_by_score(pairs, score, truths)]
        return gains, gains
    best = np.full(truths, -np.inf)
    np.maximum.at(best, pairs.second, score[pairs.first])
    return best[best > -np.inf], score[np.bincount(pairs.first, minlength=len(score)) > 0]


def _at_least(values: Floats, thresholds: Floats) -> Floats:
    """Count the values at or above each of the ascending thresholds, starting from the last."""
    return (len(values) - np.searchsorted(np.sort(values), thresholds)[::-1]).astype(np.float64)
