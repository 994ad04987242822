"""Merges several pick sets into one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from cryobake.arrays import Floats, Points
from cryobake.bakeoff.grouping import Groups, group_picks
from cryobake.bakeoff.matching import match_sets
from cryobake.bakeoff.neighbours import rows_on
from cryobake.bakeoff.options import ConsensusOptions
from cryobake.bakeoff.rates import Counts, Tally
from cryobake.bakeoff.reliability import SETS_FOR_RELIABILITY, Posterior, best_cut, fit_reliability
from cryobake.errors import InputError
from cryobake.models import Report
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent, span


class Reliability(Report):
    """How a set would score against the truth, as the model estimates it."""

    name: str
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class Consensus:
    """A merged set, and what merging it showed."""

    picks: PickSet
    reliabilities: list[Reliability]
    """Best first. Empty unless the model had three sets or more."""


def consensus(
    sets: Mapping[str, PickSet], options: ConsensusOptions, *, progress: Progress = silent
) -> PickSet:
    """Merge sets that name their micrographs alike. Each set has one vote on a particle.

    The model scores a pick by its probability, and a vote by its number of votes. A difference
    keeps the first set's own picks and scores; for the others, the order of `sets` is immaterial.
    """
    return merge_sets(sets, options, progress=progress).picks


def merge_sets(
    sets: Mapping[str, PickSet], options: ConsensusOptions, *, progress: Progress = silent
) -> Consensus:
    """Do the work of `consensus`, and keep the sets' estimated reliabilities."""
    if len(sets) < 2:
        raise InputError("a consensus needs at least two pick sets")
    if (options.min_votes or 0) > len(sets):
        raise InputError(f"{len(sets)} sets cannot cast {options.min_votes} votes")
    radius_px = options.radius_in_px()
    if options.method == "difference":
        return Consensus(_difference(list(sets.values()), radius_px, progress), [])
    groups = group_picks(sets, radius_px, progress=span(progress, 0, 0.8))
    if options.method == "vote":
        majority = groups.listed.sum(axis=1)[groups.candidates.index] // 2 + 1
        keep = groups.votes.sum(axis=1) >= (options.min_votes or majority)
        return Consensus(groups.candidates.where(keep), [])
    posterior = fit_reliability(groups, sets, radius_px)
    progress(0.95, "Weighing the sets")
    scored = replace(groups.candidates, xy=_centres(groups, sets), score=posterior.probability)
    least = options.min_probability
    picks = scored.where(best_cut(posterior) if least is None else posterior.probability >= least)
    if len(sets) < SETS_FOR_RELIABILITY:
        return Consensus(picks, [])
    reliabilities = [
        Reliability.model_validate({"name": name, **dict(tally.pooled())})
        for name, tally in _expected_tallies(groups, posterior, sets).items()
    ]
    return Consensus(picks, sorted(reliabilities, key=lambda entry: -(entry.f1 or 0)))


def estimate_tallies(
    sets: Mapping[str, PickSet], radius_px: float, progress: Progress = silent
) -> dict[str, Tally]:
    """Return each set's expected counts against the unknown truth, on all the micrographs."""
    groups = group_picks(sets, radius_px, progress=span(progress, 0, 0.8))
    return _expected_tallies(groups, fit_reliability(groups, sets, radius_px), sets)


def _expected_tallies(
    groups: Groups, posterior: Posterior, sets: Mapping[str, PickSet]
) -> dict[str, Tally]:
    micrographs = groups.candidates.micrographs

    def summed(values: Floats) -> Floats:
        return np.bincount(groups.candidates.index, values, len(micrographs)).astype(np.float64)

    particles = summed(posterior.probability) + posterior.unseen
    unknown = np.full(len(micrographs), np.nan)
    tallies = {}
    for name, voted in zip(groups.names, groups.votes.T, strict=True):
        picks = rows_on(sets[name], micrographs)[1].astype(np.float64)
        found, repeats = summed(posterior.probability * voted), picks - summed(voted)
        truth = Counts(particles, found, np.zeros_like(found), unknown)
        test = Counts(picks, found, repeats, unknown)
        tallies[name] = Tally(micrographs, np.array(truth), np.array(test))
    return tallies


def _difference(sets: list[PickSet], radius_px: float, progress: Progress) -> PickSet:
    left, *others = sets
    for done, other in enumerate(others):
        step = span(progress, done / len(others), (done + 1) / len(others))
        matches = match_sets(other, left, radius_px=radius_px, matching="nearest", progress=step)
        left = left.where(~matches.test.matched)
    return left


def _centres(groups: Groups, sets: Mapping[str, PickSet]) -> Points:
    """Average each group's picks, weighting a set by the inverse of its positional variance."""
    xy = [sets[name].xy for name in groups.names]
    weights = 1 / _variances(groups, xy)
    total = np.zeros_like(groups.candidates.xy)
    for rows, centres, weight in zip(groups.members.T, xy, weights, strict=True):
        voted = np.flatnonzero(rows >= 0)
        total[voted] += weight * (centres[rows[voted]] - groups.candidates.xy[voted])
    return np.asarray(groups.candidates.xy + total / (groups.votes @ weights)[:, None])


def _variances(groups: Groups, xy: list[Points]) -> Floats:
    """Solve `mean squared distance between two sets = the sum of their variances`."""
    members = groups.members[:: max(len(groups.members) // 50_000, 1)]
    terms, sums = [], []
    for i, j in combinations(range(len(xy)), 2):
        both = members[(members[:, i] >= 0) & (members[:, j] >= 0)]
        if not len(both):
            return np.ones(len(xy))
        terms.append(np.isin(np.arange(len(xy)), [i, j]))
        sums.append(np.mean((xy[i][both[:, i]] - xy[j][both[:, j]]) ** 2))
    variances = np.linalg.lstsq(np.array(terms, dtype=np.float64), np.array(sums))[0]
    # Two runs of one picker share their errors, and would otherwise seem to have none.
    return np.asarray(np.maximum(variances, 0.05 * np.mean(sums) + 1e-12))
