"""Everything that one set's comparison with a reference shows, small enough to store."""

from collections.abc import Mapping

import numpy as np

from cryobake.arrays import Floats, Mask
from cryobake.bakeoff.annotations import Annotations, Labels, labels_of
from cryobake.bakeoff.curves import (
    SWEEP_FACTORS,
    Curve,
    SweepPoint,
    precision_recall_curve,
    radius_sweep,
)
from cryobake.bakeoff.matching import Side, match_sets
from cryobake.bakeoff.neighbours import listed_by, positions_in
from cryobake.bakeoff.options import CompareOptions
from cryobake.bakeoff.outcomes import admit, kept
from cryobake.bakeoff.rates import Counts, Scores, Tally, count
from cryobake.bakeoff.rules import Rules
from cryobake.models import Report, Shape
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent, span

DUPLICATE, UNEXPLAINED = "duplicate", "unexplained"
"""The reasons for a false positive that need no annotation."""


class PerMicrograph(Report):
    """Columns of counts, with an entry for each micrograph that the reference covers."""

    micrographs: list[str]
    truth_picks: list[int]
    test_picks: list[int]
    false_negatives: list[int]
    false_positives: list[int]
    duplicates: list[int]
    squared_error_px2: list[float]
    """The sum of the squared distances from the found particles to their matches."""

    @classmethod
    def of(cls, tally: Tally) -> "PerMicrograph":
        """Turn arrays into columns."""
        truth, test = Counts(*tally.truth), Counts(*tally.test)
        return cls(
            micrographs=list(tally.micrographs),
            truth_picks=truth.picks.tolist(),
            test_picks=test.picks.tolist(),
            false_negatives=(truth.picks - truth.matched).tolist(),
            false_positives=(test.picks - test.matched).tolist(),
            duplicates=test.duplicates.tolist(),
            squared_error_px2=truth.squared_px.round(6).tolist(),
        )

    def tally(self) -> Tally:
        """Turn the columns back into arrays. What no score needs is left at zero."""
        found = np.subtract(self.truth_picks, self.false_negatives)
        right = np.subtract(self.test_picks, self.false_positives)
        unused = np.zeros(len(found))
        truth = np.array([self.truth_picks, found, unused, self.squared_error_px2])
        test = np.array([self.test_picks, right, self.duplicates, unused])
        return Tally(self.micrographs, truth, test)

    def scores(self) -> dict[str, Scores]:
        """Score each micrograph by itself."""
        return self.tally().by_micrograph()


class Recall(Report):
    """How many of the particles with one label were found."""

    picks: int
    found: int
    recall: float


class Scorecard(Report):
    """One set against one reference. It gives much away about the reference."""

    rules: Rules
    scores: Scores
    micrographs_not_submitted: int
    """Covered by the reference alone. Every particle on them is missed."""
    picks_not_counted: int
    """In the border or a mask, on an unsure pick, or on a micrograph that the reference lacks."""
    per_micrograph: PerMicrograph
    curve: Curve | None
    """None for a set without scores."""
    sweep: list[SweepPoint]
    recall_by_class: dict[str, Recall]
    recall_by_confidence: dict[str, Recall]
    false_positives_by_reason: dict[str, int]
    """The reference's reasons for rejection, then "duplicate" and "unexplained"."""


def score_set(
    reference: PickSet,
    test: PickSet,
    options: CompareOptions,
    *,
    shapes: Mapping[str, Shape] | None = None,
    annotations: Annotations | None = None,
    progress: Progress = silent,
) -> Scorecard:
    """Score one set against a reference that names its micrographs alike.

    `shapes` gives the micrographs' sizes, which only a border needs.
    """
    rules, annotations = Rules.of(options), annotations or Annotations()
    sets = admit(reference, test, rules, shapes, annotations, max(SWEEP_FACTORS) * rules.radius_px)
    truth, counted = sets.truth, kept(sets.test, sets.counted_at(rules.radius_px))
    matches = match_sets(
        truth,
        counted,
        radius_px=rules.radius_px,
        matching=rules.matching,
        progress=span(progress, 0, 0.25),
    )
    tally = _tally(truth, matches.truth, counted, matches.test)

    def recall_by(labels: Labels | None) -> dict[str, Recall]:
        given = labels_of(reference, labels)
        return {} if given is None else _recalls(given[sets.truth_rows], matches.truth.matched)

    return Scorecard(
        rules=rules,
        scores=tally.pooled(),
        micrographs_not_submitted=int((~listed_by(test, truth.micrographs)).sum()),
        picks_not_counted=len(test) - len(counted),
        per_micrograph=PerMicrograph.of(tally),
        curve=precision_recall_curve(truth, counted, rules, span(progress, 0.25, 0.5)),
        sweep=radius_sweep(sets, rules, span(progress, 0.5, 1)),
        recall_by_class=recall_by(annotations.particle_class),
        recall_by_confidence=recall_by(annotations.confidence),
        false_positives_by_reason=_reasons(counted, matches.test, annotations, rules.radius_px),
    )


def _tally(truth: PickSet, truth_side: Side, test: PickSet, test_side: Side) -> Tally:
    names = sorted(truth.micrographs)

    def counts(picks: PickSet, side: Side) -> Floats:
        # The spare last column is empty, and serves the micrographs that the set does not list.
        own = count(side, picks.index, len(picks.micrographs) + 1)
        return own[:, positions_in(picks, names)]

    return Tally(names, counts(truth, truth_side), counts(test, test_side))


def _recalls(labels: Labels, found: Mask) -> dict[str, Recall]:
    names, which, picks = np.unique(labels, return_inverse=True, return_counts=True)
    hits = np.bincount(which[found], minlength=len(names))
    return {
        name: Recall(picks=total, found=hit, recall=hit / total)
        for name, total, hit in zip(names.tolist(), picks.tolist(), hits.tolist(), strict=True)
        if name
    }


def _reasons(
    test: PickSet, side: Side, annotations: Annotations, radius_px: float
) -> dict[str, int]:
    """Count false positives under the nearest rejected candidate's reason, or else their own."""
    names = [*annotations.rejected, DUPLICATE, UNEXPLAINED]
    reason = annotations.reasons_for(test.where(~side.matched), radius_px)
    reason[(reason < 0) & side.duplicate[~side.matched]] = len(names) - 2
    counts = dict.fromkeys(names, 0)
    for name, total in zip(
        names, np.bincount(reason % len(names), minlength=len(names)), strict=True
    ):
        counts[name] += int(total)
    return counts
