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

SETS_FOR_RELIABILITY = 3
"""With fewer, one set's junk cannot be told from the other's misses."""

_PRIOR_COUNT = 0.5  # Jeffreys's, which keeps every rate inside (0, 1)
_SECONDED_VOTE = 0.95
_MOST_ROUNDS = 2000
_NEWTON_ROUNDS = 8
_CENSUS_ROUNDS = 20
_LEAST_SLOPE = 0.01  # scores that say nothing else still break ties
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


@dataclass(frozen=True)
class _Class:
    """Particles, or junk."""

    sites: float
    """How many there are on a micrograph, seen or not."""
    rate: Floats
    """(sets,): the chance that each set picks one."""

    @classmethod
    def of(cls, patterns: _Patterns, seen: Floats, sites: float) -> "_Class":
        """Fit the rates, given how many candidates of each pattern are of this class."""
        picked = seen @ patterns.voted
        offered = np.maximum(sites * (patterns.micrographs @ patterns.coverage), picked)
        return cls(sites, (picked + _PRIOR_COUNT) / (offered + 2 * _PRIOR_COUNT))

    def unseen(self, coverage: Floats | Mask) -> Floats:
        """Return how many sites no set picks, on micrographs with (n, sets) `coverage`."""
        return np.asarray(self.sites * np.exp(coverage @ np.log1p(-self.rate)))

    def census(self, patterns: _Patterns, seen: Floats) -> float:
        """Return a better estimate of `sites`."""
        total = seen.sum() + patterns.micrographs @ self.unseen(patterns.coverage) + _PRIOR_COUNT
        return float(total / patterns.micrographs.sum())

    def log_frequency(self, patterns: _Patterns) -> Floats:
        """Return the log of how often this class gives each pattern on a micrograph."""
        log_chance = patterns.voted @ np.log(self.rate) + patterns.passed @ np.log1p(-self.rate)
        return np.asarray(np.log(self.sites) + log_chance)


def fit_reliability(groups: Groups, sets: Mapping[str, PickSet], radius_px: float) -> Posterior:
    """Fit the model to the groups that were made from `sets`, by expectation-maximisation."""
    if not len(groups.candidates):
        return Posterior(np.zeros(0), np.zeros(len(groups.listed)))
    patterns, pattern = _patterns(groups)
    belief, particles = _fit_votes(patterns, _room(groups.candidates, radius_px))
    evidence = np.zeros(len(pattern))
    for name, rows in zip(groups.names, groups.members.T, strict=True):
        voted = np.flatnonzero(rows >= 0)
        if len(voted) and (score := sets[name].score) is not None:
            evidence[voted] += _score_evidence(score[rows[voted]], pattern[voted], belief, patterns)
    return Posterior(_share_out(belief, pattern, evidence), particles.unseen(groups.listed))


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
    discs = np.prod(high - low + 2 * radius_px) / (np.pi * max(radius_px, 0.01) ** 2)
    return float(max(discs, 2 * len(candidates) / len(candidates.micrographs)))


def _first_guess(patterns: _Patterns) -> Floats:
    """Guess each pattern's probability. The votes of two sets cannot improve on this.

    The share of a set's picks that others second is its precision times their recall. If any value
    of either is as likely as another, the expected precision is the logarithmic mean of that share
    and 1.
    """
    seconded = patterns.voted.sum(axis=1) > 1
    contested = seconded | patterns.passed.any(axis=1)
    shared, offered = (patterns.candidates * [seconded, contested]) @ patterns.voted
    share = (shared + _PRIOR_COUNT) / (offered + 2 * _PRIOR_COUNT)
    precision = (share - 1) / np.log(share)
    alone, unopposed = [(precision - share) / (1 - share), precision] @ patterns.voted.T
    return np.select([seconded, contested], [_SECONDED_VOTE, alone], unopposed)


def _fit_votes(patterns: _Patterns, room: float) -> tuple[Floats, _Class]:
    """Return each pattern's probability of marking a particle, and the class of particles."""
    sets = patterns.voted.shape[1]
    belief = _first_guess(patterns)
    seen = patterns.candidates * belief
    particles = _Class.of(patterns, seen, (seen.sum() + _PRIOR_COUNT) / patterns.micrographs.sum())
    if sets < SETS_FOR_RELIABILITY:
        for _ in range(_CENSUS_ROUNDS):
            particles = _Class.of(patterns, seen, particles.census(patterns, seen))
        return belief, particles
    junk = _Class.of(patterns, patterns.candidates - seen, room)
    for _ in range(_MOST_ROUNDS):
        seen = patterns.candidates * belief
        seen_junk = patterns.candidates - seen
        particles = _Class.of(patterns, seen, particles.census(patterns, seen))
        # Junk that several pickers fall for, such as ice, shows as fewer sites than there is room
        # for. Three sets' votes are too few to measure that, so their junk meets by chance alone.
        sites = junk.census(patterns, seen_junk) if sets >= _SETS_TO_COUNT_JUNK else room
        junk = _Class.of(patterns, seen_junk, min(sites, room))
        log_odds = particles.log_frequency(patterns) - junk.log_frequency(patterns)
        belief, before = _logistic(log_odds), belief
        if np.abs(belief - before).max() < 1e-6:
            break
    return belief, particles


def _share_out(belief: Floats, pattern: Indices, evidence: Floats) -> Floats:
    """Shift each candidate's log odds by its evidence, keeping each pattern's mean probability.

    The votes keep the say on how many particles there are. Pickers' scores are too alike to be
    trusted with that: they would have the model call every faint particle junk.
    """
    base = np.log(belief) - np.log1p(-belief)
    expected = belief * np.bincount(pattern)
    for _ in range(_NEWTON_ROUNDS):
        probability = _logistic(base[pattern] + evidence)
        slope = np.bincount(pattern, probability * (1 - probability))
        base -= np.clip((np.bincount(pattern, probability) - expected) / slope, -2, 2)
    return probability


def _score_evidence(score: Floats, pattern: Indices, belief: Floats, patterns: _Patterns) -> Floats:
    """Return the log odds that one set's scores add, given the pattern of each of its picks.

    Scores count by rank, and are taken as normal about a mean for junk and one for particles.
    A particle that other sets missed is fainter and scores lower, so the particles' mean is
    regressed on who missed it, using the patterns that hold little junk.
    """
    _, which, equals = np.unique(score, return_inverse=True, return_counts=True)
    quantile = (np.cumsum(equals) - equals / 2) / len(score)
    level = np.log(quantile / (1 - quantile))[which]
    picks = np.bincount(pattern, minlength=len(belief))
    mean = np.bincount(pattern, level, len(belief)) / np.maximum(picks, 1)
    variance = (np.sum((level - mean[pattern]) ** 2) + 1) / len(level)

    terms = np.column_stack([np.ones(len(belief)), patterns.passed])
    trust = picks * belief * (belief > 0.5) * (patterns.voted.sum(axis=1) > 1)
    ridge = np.diag([1e-9, *np.ones(patterns.passed.shape[1])])
    of_particles = terms @ np.linalg.solve(
        (terms.T * trust) @ terms + ridge, terms.T @ (trust * mean)
    )
    # Each pattern's mean is a mixture of the two, which gives junk's by least squares.
    junk = picks * (1 - belief)
    of_junk = junk @ (mean - belief * of_particles) / (junk @ (1 - belief) + 1)
    slope = np.maximum((of_particles - of_junk) / variance, _LEAST_SLOPE)
    return np.asarray(slope[pattern] * (level - mean[pattern]))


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
