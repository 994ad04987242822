"""The whole verdict on several pick sets: the matrix, the leaderboard and each set's scorecard."""

from collections.abc import Mapping

import numpy as np

from cryobake.bakeoff.annotations import Annotations
from cryobake.bakeoff.comparison import Comparison, compare
from cryobake.bakeoff.consensus import estimate_tallies
from cryobake.bakeoff.grouping import MOST_SETS
from cryobake.bakeoff.leaderboard import Leaderboard, rank_sets, rank_tallies
from cryobake.bakeoff.options import VerdictOptions
from cryobake.bakeoff.outcomes import kept
from cryobake.bakeoff.reliability import SETS_FOR_RELIABILITY
from cryobake.bakeoff.rules import Rules, drop_border
from cryobake.bakeoff.scorecard import Scorecard, score_set
from cryobake.errors import InputError
from cryobake.models import Shape
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent, span


class Verdict(Comparison):
    """The matrix, and what can be said of each set's merit."""

    reference: str | None
    leaderboard: Leaderboard | None
    """None with two sets and no reference, since nothing then says which is right."""
    scorecards: dict[str, Scorecard]
    """Each other set against the reference, if there is one."""


def judge(
    sets: Mapping[str, PickSet],
    options: VerdictOptions,
    *,
    shapes: Mapping[str, Shape] | None = None,
    annotations: Annotations | None = None,
    estimate: bool = True,
    progress: Progress = silent,
) -> Verdict:
    """Score every set against every other, and rank them. They must name their micrographs alike.

    `shapes` gives the micrographs' sizes, which only a border needs. `annotations` belong to the
    reference; what they leave out is left out of the matrix too. Without a reference, the sets are
    ranked by their estimated reliability unless `estimate` is off; it costs more than the matrix.
    """
    rules, reference = Rules.of(options), options.reference
    if reference is not None and reference not in sets:
        raise InputError(f"the reference '{reference}' is none of the sets: {', '.join(sets)}")
    annotations = annotations or Annotations()
    counted = _counted(sets, reference, annotations, rules.radius_px)
    matrix = compare(counted, options, shapes=shapes, progress=span(progress, 0, 0.4))
    leaderboard, scorecards = None, {}
    if reference is not None:
        entries = [name for name in sets if name != reference]
        for done, name in enumerate(entries):
            step = span(span(progress, 0.4, 1), done / len(entries), (done + 1) / len(entries))
            scorecards[name] = score_set(
                sets[reference],
                sets[name],
                options,
                shapes=shapes,
                annotations=annotations,
                progress=step,
            )
        leaderboard = rank_sets(scorecards)
    elif estimate and SETS_FOR_RELIABILITY <= len(sets) <= MOST_SETS:
        inside = {
            name: drop_border(picks, rules.border_px, shapes) for name, picks in counted.items()
        }
        tallies = estimate_tallies(inside, rules.radius_px, span(progress, 0.4, 1))
        leaderboard = rank_tallies(tallies, rules, estimated=True)
    return Verdict(
        **dict(matrix), reference=reference, leaderboard=leaderboard, scorecards=scorecards
    )


def _counted(
    sets: Mapping[str, PickSet], reference: str | None, annotations: Annotations, radius_px: float
) -> dict[str, PickSet]:
    """Leave out the picks in masked regions, the unsure ones, and those that mark an unsure one."""
    counted = {}
    for name, picks in sets.items():
        keep = ~annotations.is_masked(picks)
        if name == reference:
            keep &= annotations.is_sure(picks)
        elif reference is not None:
            keep &= np.isinf(annotations.unsure_distance(sets[reference], picks, radius_px))
        counted[name] = kept(picks, keep)
    return counted
