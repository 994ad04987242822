"""Which picks of a test set mark the particles of a truth set."""

from dataclasses import dataclass

import numpy as np

from cryobake.arrays import Floats, Indices, Mask, Points
from cryobake.bakeoff.bipartite import closest_maximum, least_of_each
from cryobake.bakeoff.neighbours import Batches, Pairs, SortedPicks
from cryobake.bakeoff.options import Matching
from cryobake.errors import InputError
from cryobake.parallel import thread_map
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent


@dataclass(frozen=True)
class Side:
    """What became of each pick of one set."""

    partner: Indices
    """(n,): the row of its match in the other set, or -1."""
    distance_px: Floats
    """(n,): the distance to that match, or 0."""
    duplicate: Mask
    """(n,): within the radius of a pick of the other set, but left over by a one-to-one pairing."""

    @property
    def matched(self) -> Mask:
        """(n,): whether it has a match."""
        return self.partner >= 0


@dataclass(frozen=True)
class Matches:
    """Unmatched truth picks are false negatives, and unmatched test picks false positives."""

    truth: Side
    test: Side


def match_picks(
    truth_xy: Points, test_xy: Points, *, radius_px: float, matching: Matching = "one-to-one"
) -> Matches:
    """Match the picks of one micrograph. Both arrays are (n, 2) centres as (x, y).

    "one-to-one" pairs as many picks as possible, each at most once, within `radius_px`.
    "nearest" gives each pick its nearest in the other set, if that is within `radius_px`.
    """
    truth, test = (PickSet.from_arrays({"given": xy}) for xy in (truth_xy, test_xy))
    if not (np.isfinite(truth.xy).all() and np.isfinite(test.xy).all() and 0 <= radius_px < np.inf):
        raise InputError("coordinates must be finite, and the radius finite and not negative")
    return match_sets(truth, test, radius_px=radius_px, matching=matching)


def match_sets(
    truth: PickSet,
    test: PickSet,
    *,
    radius_px: float,
    matching: Matching = "one-to-one",
    progress: Progress = silent,
) -> Matches:
    """Do as `match_picks` on every micrograph that the two sets name alike."""
    batches = Batches([truth, test], truth.micrographs, radius_px)
    whole = Matches(_unmatched(len(truth)), _unmatched(len(test)))

    def match_run(run: slice) -> None:
        truths, tests = batches.sorted(run)
        part = match_sorted(truths, tests, matching)
        _place(part.truth, truths.rows, tests.rows, whole.truth)
        _place(part.test, tests.rows, truths.rows, whole.test)

    list(thread_map(match_run, batches.runs, progress, "Matching picks"))
    return whole


def match_sorted(truth: SortedPicks, test: SortedPicks, matching: Matching) -> Matches:
    """Match one batch. Picks are known by their sorted positions."""
    pairs = test.close_to(truth)
    paired = pairs.where(closest_maximum(pairs, len(test), len(truth))[pairs.first] == pairs.second)
    return Matches(
        _side(len(truth), _reversed(pairs), _reversed(paired), matching),
        _side(len(test), pairs, paired, matching),
    )


def _side(picks: int, pairs: Pairs, paired: Pairs, matching: Matching) -> Side:
    side = _unmatched(picks)
    side.duplicate[pairs.first] = True
    side.duplicate[paired.first] = False
    if matching == "nearest":
        nearest = least_of_each(pairs.first, pairs.squared_px, picks)
        paired = pairs.where(nearest[pairs.first] == np.arange(len(pairs.first)))
    side.partner[paired.first] = paired.second
    side.distance_px[paired.first] = np.sqrt(paired.squared_px)
    return side


def _reversed(pairs: Pairs) -> Pairs:
    return Pairs(pairs.second, pairs.first, pairs.squared_px)


def _unmatched(picks: int) -> Side:
    return Side(np.full(picks, -1), np.zeros(picks), np.zeros(picks, dtype=bool))


def _place(part: Side, rows: Indices, other_rows: Indices, whole: Side) -> None:
    whole.partner[rows] = np.append(other_rows, -1)[part.partner]
    whole.distance_px[rows] = part.distance_px
    whole.duplicate[rows] = part.duplicate
