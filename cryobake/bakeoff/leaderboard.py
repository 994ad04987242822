"""Ranks sets by F1, and says which differences are real."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import TypeAlias

import numpy as np

from cryobake.arrays import Floats
from cryobake.bakeoff.bootstrap import LEVEL, Resampled, holm
from cryobake.bakeoff.rates import Counts, Scores, Tally, or_none
from cryobake.bakeoff.rules import Rules
from cryobake.bakeoff.scorecard import Scorecard
from cryobake.errors import InputError
from cryobake.models import Report

Interval: TypeAlias = tuple[float, float] | None
"""95% limits, or None where there are too few micrographs to tell."""


class Standing(Scores):
    """One row of a leaderboard."""

    name: str
    rank: int
    """From 1. Equal F1s share a rank."""
    precision_interval: Interval
    recall_interval: Interval
    f1_interval: Interval
    average_precision: float | None
    tied_with: list[str]
    """The sets whose F1 is not shown to differ from this one's."""


class Difference(Report):
    """A paired test of two sets' F1, on the same resamples of the micrographs."""

    better: str
    worse: str
    f1_difference: float | None
    interval: Interval
    """For this pair alone."""
    p_value: float | None
    """Adjusted for the number of pairs, by Holm's method."""
    significant: bool


class Leaderboard(Report):
    """Sets from best to worst. Every figure is pooled over the micrographs."""

    rules: Rules
    estimated: bool
    """Whether the figures are the consensus model's expectations, there being no reference.
    Pickers share mistakes, so these run high, and no set is awarded the 25/10 badge."""
    micrographs: int
    standings: list[Standing]
    differences: list[Difference]


def rank_sets(scorecards: Mapping[str, Scorecard | Sequence[Scorecard]]) -> Leaderboard:
    """Rank sets by their scorecards against one reference, or against each of several.

    With several, a set's counts are pooled over the references.
    """
    cards = {name: [c] if isinstance(c, Scorecard) else c for name, c in scorecards.items()}
    if not cards or not all(cards.values()):
        raise InputError("a leaderboard needs at least one set, and a scorecard for each")
    rules = {card.rules for own in cards.values() for card in own}
    if len(rules) > 1:
        raise InputError("sets that were scored under different rules cannot be ranked together")
    tallies = {name: [card.per_micrograph.tally() for card in own] for name, own in cards.items()}
    areas = {
        name: fmean(curves)
        for name, own in cards.items()
        if (curves := [card.curve.average_precision for card in own if card.curve])
    }
    return rank_tallies(_on_common_micrographs(tallies), rules.pop(), average_precisions=areas)


def rank_tallies(
    tallies: Mapping[str, Tally],
    rules: Rules,
    *,
    estimated: bool = False,
    average_precisions: Mapping[str, float] | None = None,
) -> Leaderboard:
    """Rank sets by their counts, which must be on the same micrographs."""
    scores = {name: tally.pooled() for name, tally in tallies.items()}
    f1 = {name: round(pooled.f1 or 0, 12) for name, pooled in scores.items()}
    names = sorted(tallies, key=lambda name: (-f1[name], name))
    resampled = Resampled.of(_counts([tallies[name] for name in names]))
    differences, limits = _differences(names, resampled), resampled.intervals()
    tied: dict[str, list[str]] = {name: [] for name in names}
    for pair in differences:
        if not pair.significant:
            tied[pair.better].append(pair.worse)
            tied[pair.worse].append(pair.better)
    standings = [
        Standing(
            name=name,
            rank=1 + sum(other > f1[name] for other in f1.values()),
            precision_interval=_interval(*limits[0, i]),
            recall_interval=_interval(*limits[1, i]),
            f1_interval=_interval(*limits[2, i]),
            average_precision=(average_precisions or {}).get(name),
            tied_with=tied[name],
            **dict(scores[name], meets_25_10=scores[name].meets_25_10 and not estimated),
        )
        for i, name in enumerate(names)
    ]
    return Leaderboard(
        rules=rules,
        estimated=estimated,
        micrographs=len(tallies[names[0]].micrographs),
        standings=standings,
        differences=differences,
    )


def _on_common_micrographs(tallies: Mapping[str, list[Tally]]) -> dict[str, Tally]:
    """Add up each set's tallies, micrograph by micrograph."""
    names = sorted({name for own in tallies.values() for t in own for name in t.micrographs})
    position = {name: i for i, name in enumerate(names)}
    summed = {}
    for name, own in tallies.items():
        counts = np.zeros((2, len(Counts._fields), len(names)))
        for tally in own:
            counts[..., [position[each] for each in tally.micrographs]] += [tally.truth, tally.test]
        summed[name] = Tally(names, *counts)
    return summed


def _counts(tallies: list[Tally]) -> Floats:
    """Return what `Resampled` takes. A micrograph on which nobody picked is no evidence."""
    sides = [(Counts(*tally.test), Counts(*tally.truth)) for tally in tallies]
    counts = np.stack([[a.picks, a.matched, b.picks, b.matched] for a, b in sides], axis=1)
    return counts[..., counts.any(axis=(0, 1))]


def _differences(names: list[str], resampled: Resampled) -> list[Difference]:
    lead, half, p_values = np.hstack([resampled.lead(first) for first in range(len(names))])
    return [
        Difference(
            better=better,
            worse=worse,
            f1_difference=or_none(gap),
            interval=_interval(max(gap - width, -1), min(gap + width, 1)),
            p_value=or_none(p),
            significant=bool(p < 1 - LEVEL),
        )
        for (better, worse), gap, width, p in zip(
            combinations(names, 2), lead, half, holm(p_values), strict=True
        )
    ]


def _interval(low: float, high: float) -> Interval:
    return (float(low), float(high)) if np.isfinite(low + high) else None
