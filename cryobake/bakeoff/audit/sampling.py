"""Splits picks into shared and excess, and draws the samples that an audit looks at."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from cryobake.arrays import Indices, Mask, Points
from cryobake.averaging.extraction.sources import Sources
from cryobake.bakeoff.audit.options import AuditOptions
from cryobake.bakeoff.grouping import Groups
from cryobake.errors import InputError
from cryobake.models import Shape
from cryobake.picks import PickSet

_MOST_MICROGRAPHS = 100
_MOST_IMAGES = 60_000  # in all the groups together, at 15 kB each
_FEWEST_PICKS = 60
_FEWEST_SHARED = 120
_MOST_TEACHERS = 3000
_TEACHING_SHARE = 0.6


@dataclass(frozen=True)
class Samples:
    """Rows of `spots`, which holds the candidates and then random positions."""

    spots: PickSet
    candidate: Indices
    """(spots,): the candidate that each one is, or -1 for a random position."""
    teachers: Indices
    """What the references are learnt from. No other sample has any of these."""
    positives: Indices
    """More picks like the teachers."""
    negatives: Indices
    """Random positions."""
    control: Indices
    """Other random positions, which are judged as a set's picks are."""
    shared: Indices
    excess: dict[str, Indices]
    density: float
    """How many picks like the teachers there are, per square diameter."""
    taught_by_all: bool
    """Whether too few picks were shared to learn from those alone."""


def draw_samples(groups: Groups, sources: Sources, options: AuditOptions) -> Samples:
    """Sample every group on the same micrographs. The candidates must all lie on the sources."""
    rng, candidates = np.random.default_rng(options.seed), groups.candidates
    size = min(options.sample, _MOST_IMAGES // (len(groups.names) + 3))
    on_some = _micrographs(candidates, rng)[candidates.index]
    order = rng.permutation(np.flatnonzero(on_some))
    if len(order) < _FEWEST_PICKS:
        raise InputError(
            f"an audit needs {_FEWEST_PICKS} picks or more, and there are {len(order)}"
        )
    is_shared = groups.votes.sum(axis=1) > 1
    taught_by_all = is_shared[order].sum() < _FEWEST_SHARED
    pool = order if taught_by_all else order[is_shared[order]]
    teachers, rest = np.split(pool, [min(_MOST_TEACHERS, int(_TEACHING_SHARE * len(pool)))])
    free = order[~np.isin(order, teachers)]
    excess = {
        name: free[votes[free] & ~is_shared[free]][:size]
        for name, votes in zip(groups.names, groups.votes.T, strict=True)
    }
    shared, positives = free[is_shared[free]][:size], rest[:size]
    chosen = np.unique(np.concatenate([teachers, positives, shared, *excess.values()]))

    shapes = {source.name: source.shape for source in sources.found}
    area = sum(math.prod(shapes[candidates.micrographs[i]]) for i in set(candidates.index[pool]))
    where, xy = _random_positions(candidates, candidates.index[order], shapes, options, 2 * size)
    index = np.concatenate([candidates.index[chosen], where])
    spots = PickSet.from_rows(candidates.micrographs, index, np.vstack([candidates.xy[chosen], xy]))
    row_of = np.argsort(np.argsort(index, kind="stable"))  # `from_rows` groups by micrograph
    candidate = np.full(len(spots), -1)
    candidate[row_of[: len(chosen)]] = chosen

    def rows(some: Indices) -> Indices:
        return row_of[np.searchsorted(chosen, some)]

    negatives, control = np.array_split(rng.permutation(row_of[len(chosen) :]), 2)
    return Samples(
        spots,
        candidate,
        rows(teachers),
        rows(positives),
        negatives,
        control,
        rows(shared),
        {name: rows(some) for name, some in excess.items()},
        len(pool) * options.diameter_px**2 / area,
        bool(taught_by_all),
    )


def _micrographs(candidates: PickSet, rng: np.random.Generator) -> Mask:
    """Choose few enough micrographs to read quickly, or more if they hold too few picks."""
    counts = np.diff(candidates.offsets)
    order = rng.permutation(np.flatnonzero(counts))
    enough = int(np.searchsorted(np.cumsum(counts[order]), 2 * _MOST_TEACHERS)) + 1
    return np.isin(np.arange(len(counts)), order[: max(_MOST_MICROGRAPHS, enough)])


def _random_positions(
    candidates: PickSet,
    like: Indices,
    shapes: Mapping[str, Shape],
    options: AuditOptions,
    count: int,
) -> tuple[Indices, Points]:
    """Draw spots that match no pick, spread over the micrographs as those of `like` are."""
    rng = np.random.default_rng([options.seed, 1])
    wanted, where, found = np.bincount(rng.choice(like, count)), [], []
    for index in np.flatnonzero(wanted):
        name = candidates.micrographs[index]
        last = np.array(shapes[name]) - 1
        margin = np.minimum(options.diameter_px / 2, last / 2)
        xy = rng.uniform(margin, last - margin, (20 * wanted[index], 2))
        away = np.asarray(KDTree(candidates.on(name)).query(xy)[0])
        # Where picks leave no room, the spots furthest from them have to do.
        best = np.argsort(-np.minimum(away, options.diameter_px / 2), kind="stable")
        found.append(xy[best[: wanted[index]]])
        where.append(np.full(wanted[index], index))
    return np.concatenate(where), np.concatenate(found)
