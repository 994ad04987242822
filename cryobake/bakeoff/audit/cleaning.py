"""Removes the picks of a set that do not look like particles."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cryobake.arrays import Indices
from cryobake.bakeoff.audit.options import CleanOptions
from cryobake.bakeoff.audit.scoring import Measures, joined
from cryobake.bakeoff.audit.study import Study
from cryobake.errors import InputError
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent, span

_PICKS_AT_ONCE = 10_000


def clean(
    micrographs: Mapping[str, Path],
    sets: Mapping[str, PickSet],
    name: str,
    options: CleanOptions,
    *,
    ctfs: Path | str | None = None,
    progress: Progress = silent,
) -> PickSet:
    """Return the set `name` without its junk and repeats, scored by the chance of a particle.

    The other sets help to show what a particle is. Arguments are as for `audit`.
    """
    if name not in sets:
        raise InputError(f"{name} is not one of the sets, which are {', '.join(sets)}")
    study = Study(micrographs, sets, options, ctfs, span(progress, 0, 0.6))
    if not study.confirmed:
        raise InputError(
            "the picks' class means hold nothing that noise would not give, so particles cannot "
            "be told from junk; check the diameter and the frame, or add micrographs"
        )
    picks, groups = sets[name], study.groups
    if left_out := len(picks) - len(study.sets[name]):
        raise InputError(f"{left_out:,} picks cannot be judged. {study.cutter.sources.notes[0]}")
    members = groups.members[:, groups.names.index(name)]
    own = np.flatnonzero(members >= 0)
    probability = np.zeros(len(picks))
    if len(own):
        measures = _measured(study, own, span(progress, 0.6, 1))
        is_shared = groups.votes[own].sum(axis=1) > 1
        for group in filter(len, map(np.flatnonzero, (is_shared, ~is_shared))):
            purity = study.calibration.estimate(measures[group])
            probability[members[own[group]]] = study.probability(measures[group], purity)
    scored = PickSet(picks.micrographs, picks.offsets, picks.xy, probability.round(4))
    keep = np.isin(np.arange(len(picks)), members) & (probability >= options.min_probability)
    return scored.where(keep)


def _measured(study: Study, candidates: Indices, progress: Progress) -> Measures:
    """Measure candidates, given in order, a few micrographs at a time. The sampled are known."""
    sampled = np.flatnonzero(np.isin(study.samples.candidate, candidates))
    known = study.samples.candidate[sampled]
    rest, parts = np.setdiff1d(candidates, known), [study.measures[sampled]]
    everything = study.groups.candidates
    for start in range(0, len(rest), _PICKS_AT_ONCE):
        some = rest[start : start + _PICKS_AT_ONCE]
        step = span(progress, start / len(rest), (start + len(some)) / len(rest))
        spots = PickSet.from_rows(
            everything.micrographs, everything.index[some], everything.xy[some]
        )
        particles = study.cutter.particles(spots, span(step, 0, 0.4))
        parts.append(study.scorer.measure(particles, span(step, 0.4, 1)))
    return joined(parts)[np.argsort(np.append(known, rest))]
