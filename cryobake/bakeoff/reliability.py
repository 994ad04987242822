"""Estimates how reliable each picker is, and which candidates are particles, without a truth.

The model is Dawid and Skene's, with two classes. A site on a micrograph holds a particle or junk,
and each set picks it independently, at a rate of its own for each class. Sites that no set picked
are never seen, so their number is estimated too, as in a capture-recapture census. Scores then
tell apart candidates that have the same voters.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cryobake.arrays import Floats, Indices, Mask
from cryobake.bakeoff.grouping import Groups
from cryobake.picks import PickSet

_PRIOR_COUNT = 0.5  # Jeffreys's, which keeps every rate inside (0, 1)
_LONE_VOTE = 1 / 3  # the first guess at a lone pick's probability; two sets cannot improve on it
_MOST_ROUNDS = 2000
_SCORE_ROUNDS = 15
_SCORE_BINS = 32
_SETS_TO_COUNT_JUNK = 4


@dataclass(frozen=True)
class Posterior:
    """What the model believes."""

    probability: Floats
    """(candidates,): that each is a particle."""
    unseen: Floats
    """(micrographs,): the expected number of particles that no set picked."""


@dataclass(frozen=True)
class _Patterns:
    """The distinct ways in which the sets voted."""

    voted: Floats
    """(patterns, sets): 1 where the set picked."""
    passed: Floats
    """(patterns, sets): 1 where the set covered the micrograph and did not pick."""
    candidates: Floats
    """(patterns,): how many candidates have each pattern."""
    coverage: Floats
    """(kinds, sets): the distinct ways in which sets cover a micrograph."""
    micrographs: Floats
    """(kinds,): how many micrographs are covered in each way."""


def fit_reliability(groups: Groups, sets: Mapping[str, PickSet], radius_px: float) -> Posterior:
    """Fit the model to the groups that were made from `sets`, by expectation-maximisation."""
    if not len(groups.candidates):
        return Posterior(np.zeros(0), np.zeros(len(groups.listed)))
    patterns, pattern = _patterns(groups)
    belief, particles, recall = _fit_votes(patterns, _room(groups.candidates, radius_px))
    probability = _weigh_scores(belief, pattern, groups, sets)
    unseen = particles * np.exp(groups.listed @ np.log1p(-recall))
    return Posterior(probability, unseen)


def _patterns(groups: Groups) -> tuple[_Patterns, Indices]:
    """Return the patterns, and each candidate's."""
    coverage, kind, micrographs = np.unique(
        groups.listed, axis=0, return_inverse=True, return_counts=True
    )
    kind = kind[groups.candidates.index]
    _, voters = np.unique(groups.votes @ (1 << np.arange(len(groups.names))), return_inverse=True)
    _, example, pattern, candidates = np.unique(
        voters * len(coverage) + kind, return_index=True, return_inverse=True, return_counts=True
    )
    voted = groups.votes[example]
    parts = voted, coverage[kind[example]] & ~voted, candidates, coverage, micrographs
    return _Patterns(*(part.astype(np.float64) for part in parts)), pattern


def _room(candidates: PickSet, radius_px: float) -> float:
    """Return the number of discs of the radius that make up a micrograph's picked area."""
    low, high = np.quantile(candidates.xy, [0.01, 0.99], axis=0)
    discs = np.prod(high - low + 2 * radius_px) / (np.pi * radius_px**2)
    return float(max(discs, 2 * len(candidates) / len(candidates.micrographs)))


def _fit_votes(patterns: _Patterns, room: float) -> tuple[Floats, float, Floats]:
    """Return each pattern's probability, the particles per micrograph and each set's recall."""
    votes, sets = patterns.voted.sum(axis=1), patterns.voted.shape[1]
    belief = np.where(votes > 1, np.maximum(votes / sets, 0.5) ** 0.1 - 0.01, _LONE_VOTE)
    particles, junk_sites = float(patterns.candidates @ belief / patterns.micrographs.sum()), room
    for _ in range(_MOST_ROUNDS):
        as_particle, recall, particles = _fit_class(patterns, belief, particles)
        as_junk, _, needed = _fit_class(patterns, 1 - belief, junk_sites)
        # Junk that several pickers fall for, such as ice, shows as fewer sites than there is room
        # for. Three sets' votes are too few to measure that, so their junk meets by chance alone.
        if sets >= _SETS_TO_COUNT_JUNK:
            junk_sites = min(needed, room)
        belief, before = _logistic(as_particle - as_junk), belief
        if sets < 3 or np.abs(belief - before).max() < 1e-6:
            break
    return belief, particles, recall


def _fit_class(patterns: _Patterns, share: Floats, sites: float) -> tuple[Floats, Floats, float]:
    """Refit one class, given its share of each pattern and its sites per micrograph.

    Return the log of each pattern's expected frequency, each set's rate of picking such a site,
    and a better estimate of the number of sites.
    """
    seen = patterns.candidates * share
    picked = seen @ patterns.voted
    offered = np.maximum(sites * (patterns.micrographs @ patterns.coverage), picked)
    rate = (picked + _PRIOR_COUNT) / (offered + 2 * _PRIOR_COUNT)
    log_pass = np.log1p(-rate)
    log_frequency = np.log(sites) + patterns.voted @ np.log(rate) + patterns.passed @ log_pass
    visible = patterns.micrographs @ -np.expm1(patterns.coverage @ log_pass)
    return log_frequency, rate, float((seen.sum() + _PRIOR_COUNT) / visible)


def _weigh_scores(
    belief: Floats, pattern: Indices, groups: Groups, sets: Mapping[str, PickSet]
) -> Floats:
    """Share out each pattern's probability among its candidates, by their scores.

    Only a score's rank in its set counts, so scales do not matter. The votes keep the say on how
    many particles there are: pickers' scores are too alike to be taken as independent of them.
    """
    scored = [
        (np.flatnonzero(rows >= 0), _rank_bins(score[rows[rows >= 0]]))
        for name, rows in zip(groups.names, groups.members.T, strict=True)
        if (score := sets[name].score) is not None
    ]
    probability = belief[pattern]
    candidates = np.bincount(pattern)
    base = np.log(np.clip(belief, 1e-12, 1)) - np.log(np.clip(1 - belief, 1e-12, 1))
    for _ in range(_SCORE_ROUNDS if scored else 0):
        evidence = np.zeros(len(pattern))
        for voted, bins in scored:
            evidence[voted] += _score_evidence(bins, probability[voted])[bins]
        for _ in range(3):  # Newton's method brings each pattern's mean back to its belief
            probability = _logistic(base[pattern] + evidence)
            excess = np.bincount(pattern, probability) - belief * candidates
            slope = np.bincount(pattern, probability * (1 - probability))
            base -= np.clip(excess / (slope + 1e-12), -2, 2)
    return probability


def _rank_bins(score: Floats) -> Indices:
    """Return each score's quantile, as a bin. Equal scores share one."""
    _, which, equals = np.unique(score, return_inverse=True, return_counts=True)
    middle = (np.cumsum(equals) - equals / 2) / max(len(score), 1)
    return (middle * _SCORE_BINS).astype(np.int64)[which]


def _score_evidence(bins: Indices, probability: Floats) -> Floats:
    """Return the log odds that each bin adds, from normal scores that differ in mean by class."""
    particles = np.bincount(bins, probability, _SCORE_BINS) + 1 / _SCORE_BINS
    junk = np.bincount(bins, 1 - probability, _SCORE_BINS) + 1 / _SCORE_BINS
    quantile = (np.arange(_SCORE_BINS) + 0.5) / _SCORE_BINS
    level = np.log(quantile / (1 - quantile))
    high, low = np.average(level, weights=particles), np.average(level, weights=junk)
    scatter = particles @ (level - high) ** 2 + junk @ (level - low) ** 2
    variance = (scatter + 1) / (particles.sum() + junk.sum())
    return np.asarray(max(high - low, 0) / variance * (level - (high + low) / 2))


def _logistic(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -30, 30))))


def best_cut(posterior: Posterior) -> Mask:
    """Keep the candidates that give the highest expected F1."""
    ranked = np.sort(posterior.probability)[::-1]
    if not len(ranked):
        return np.zeros(0, dtype=bool)
    particles = ranked.sum() + posterior.unseen.sum()
    f1 = 2 * np.cumsum(ranked) / (np.arange(1, len(ranked) + 1) + particles)
    return np.asarray(posterior.probability >= ranked[f1.argmax()])
