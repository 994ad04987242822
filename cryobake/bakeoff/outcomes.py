"""What becomes of each pick when a set is scored against an annotated reference."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from cryobake.arrays import Floats, Indices, Mask
from cryobake.bakeoff.annotations import Annotations
from cryobake.bakeoff.matching import Side, match_sets
from cryobake.bakeoff.neighbours import SLACK_PX, listed_by
from cryobake.bakeoff.options import CompareOptions
from cryobake.bakeoff.rules import Rules, clear_of_border
from cryobake.models import Shape
from cryobake.picks import PickSet


class Outcome(IntEnum):
    """The fate of one pick."""

    MATCHED = 0
    UNMATCHED = 1
    """A false negative of the truth, or a false positive of the test set."""
    DUPLICATE = 2
    """Unmatched too, but only because another pick of its set took the match."""
    NOT_COUNTED = 3
    """In the border or a mask, on an unsure pick, or on a micrograph that the truth lacks."""


@dataclass(frozen=True)
class Outcomes:
    """An `Outcome` for every pick of two sets."""

    truth: Indices
    test: Indices
    partner: Indices
    """(test picks,): the row of each one's match in the truth, or -1."""


@dataclass(frozen=True)
class Admitted:
    """The picks of a reference and of a test set that are in play."""

    truth: PickSet
    truth_rows: Mask
    """Which of the reference's picks are in `truth`."""
    test: PickSet
    test_rows: Mask
    unsure_px: Floats
    """For each pick of `test`, the distance to the unsure pick that it marks, or infinity."""

    def counted_at(self, radius_px: float) -> Mask:
        """Say which picks of `test` count at a radius."""
        return self.unsure_px > radius_px + SLACK_PX


def admit(
    reference: PickSet,
    test: PickSet,
    rules: Rules,
    shapes: Mapping[str, Shape] | None,
    annotations: Annotations,
    widest_px: float,
) -> Admitted:
    """Apply the border and the annotations, for matching at any radius up to `widest_px`."""
    truth_rows = annotations.is_sure(reference) & ~annotations.is_masked(reference)
    truth_rows &= clear_of_border(reference, rules.border_px, shapes)
    test_rows = listed_by(reference, test.micrographs)[test.index] & ~annotations.is_masked(test)
    test_rows[test_rows] = clear_of_border(kept(test, test_rows), rules.border_px, shapes)
    test = kept(test, test_rows)
    unsure_px = annotations.unsure_distance(reference, test, widest_px)
    return Admitted(kept(reference, truth_rows), truth_rows, test, test_rows, unsure_px)


def kept(picks: PickSet, keep: Mask) -> PickSet:
    """Do as `picks.where`, without a copy in the usual case that all are kept."""
    return picks if keep.all() else picks.where(keep)


def pick_outcomes(
    reference: PickSet,
    test: PickSet,
    options: CompareOptions,
    *,
    shapes: Mapping[str, Shape] | None = None,
    annotations: Annotations | None = None,
) -> Outcomes:
    """Say what becomes of every pick, under the very rules by which the sets are scored."""
    rules = Rules.of(options)
    sets = admit(reference, test, rules, shapes, annotations or Annotations(), rules.radius_px)
    counted = sets.counted_at(rules.radius_px)
    matches = match_sets(
        sets.truth, kept(sets.test, counted), radius_px=rules.radius_px, matching=rules.matching
    )
    truth_rows = np.flatnonzero(sets.truth_rows)
    test_rows = np.flatnonzero(sets.test_rows)[counted]
    partner = np.full(len(test), -1)
    partner[test_rows] = np.append(truth_rows, -1)[matches.test.partner]
    return Outcomes(
        _outcomes(matches.truth, truth_rows, len(reference)),
        _outcomes(matches.test, test_rows, len(test)),
        partner,
    )


def _outcomes(side: Side, rows: Indices, picks: int) -> Indices:
    outcomes = np.full(picks, Outcome.NOT_COUNTED.value)
    outcomes[rows] = np.select(
        [side.matched, side.duplicate], [Outcome.MATCHED, Outcome.DUPLICATE], Outcome.UNMATCHED
    )
    return outcomes
