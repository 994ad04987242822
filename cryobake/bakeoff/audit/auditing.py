"""Judges pick sets by the signal in their picks, with no reference set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cryobake.arrays import Floats, Indices
from cryobake.bakeoff.audit.evidence import frequencies, write_evidence
from cryobake.bakeoff.audit.options import AuditOptions
from cryobake.bakeoff.audit.report import Audit, GroupAudit, SetAudit, Share
from cryobake.bakeoff.audit.study import Study
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent, span

_FEWEST_OF_OWN = 50
_UNCONFIRMED = (
    "The class means of these picks hold nothing that noise would not give, so none counts as a "
    "particle. Check the diameter and the frame; with few or faint picks, add micrographs."
)
_TAUGHT_BY_ALL = "Too few picks are shared, so the particle's views were learnt from all of them."


def audit(
    micrographs: Mapping[str, Path],
    sets: Mapping[str, PickSet],
    options: AuditOptions,
    folder: Path | str,
    *,
    ctfs: Path | str | None = None,
    progress: Progress = silent,
) -> Audit:
    """Estimate each set's purity, and write the evidence and `audit.json` into `folder`.

    The sets must name their micrographs alike. `ctfs` is a RELION micrographs STAR file.
    """
    study = Study(micrographs, sets, options, ctfs, span(progress, 0, 0.8))
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    samples, votes = study.samples, study.groups.votes
    is_shared = votes.sum(axis=1) > 1
    excess = dict(zip(study.groups.names, votes[~is_shared].sum(axis=0).tolist(), strict=True))
    plans: list[tuple[str, str | None, str, int, Indices]]
    plans = [("shared", None, "picks that two or more sets made", is_shared.sum(), samples.shared)]
    plans += [
        (
            f"excess-{number}",
            name,
            f"picks that only {name} made",
            excess[name],
            samples.excess[name],
        )
        for number, name in enumerate(sets, start=1)
    ]
    plans += [("control", None, "random positions", len(samples.control), samples.control)]
    groups = []
    for done, plan in enumerate(plans):
        progress(0.8 + 0.2 * done / len(plans), "Averaging each group")
        groups.append(_group(study, folder, *plan))
    verdicts = [_set(study, name) for name in sets]
    sources = study.cutter.sources
    report = Audit(
        sets=sorted(verdicts, key=lambda each: -each.purity.estimate if each.purity else 1),
        groups=groups,
        confirmed=study.confirmed,
        frequencies=frequencies(study).tolist(),
        alignment_limit=study.scorer.aligned_cycles,
        diameter_px=options.diameter_px,
        radius_px=study.radius_px,
        pixel_size_angstrom=sources.found[0].pixel_size_angstrom,
        micrographs=len(np.unique(samples.spots.index)),
        notes=[
            *([] if study.confirmed else [_UNCONFIRMED]),
            *([_TAUGHT_BY_ALL] if samples.taught_by_all else []),
            *sources.notes,
        ],
    )
    (folder / "audit.json").write_text(report.model_dump_json(), encoding="utf-8")
    return report


def _group(
    study: Study, folder: Path, key: str, name: str | None, what: str, picks: int, rows: Indices
) -> GroupAudit:
    title = what[0].upper() + what[1:]
    fields: dict[str, Any] = {"key": key, "kind": key.partition("-")[0], "set": name}
    fields |= {"title": title, "picks": int(picks), "scored": len(rows)}
    if not len(rows):
        sentence = f"Too few of the {picks:,} {what} were sampled." if picks else "There are none."
        return GroupAudit(**fields, sentence=sentence)
    share = _share(study.purity(rows))
    return GroupAudit(
        **fields,
        **write_evidence(study, rows, share.estimate, folder, key),
        purity=share,
        sentence=_sentence(share, f"the {picks:,} {what}"),
    )


def _set(study: Study, name: str) -> SetAudit:
    """Add up the particles among a set's shared picks and among its excess."""
    samples, votes = study.samples, study.groups.votes
    own, picks = votes[:, study.groups.names.index(name)], len(study.sets[name])
    shared = int((votes[own].sum(axis=1) > 1).sum())
    excess = int(own.sum()) - shared
    rows = samples.shared[own[samples.candidate[samples.shared]]]
    parts = [
        (shared, rows if len(rows) >= _FEWEST_OF_OWN else samples.shared),
        (excess, samples.excess[name]),
    ]
    # A part too small to have been sampled is taken to be like the picks that taught.
    particles = sum(n * study.purity(some if len(some) else samples.positives) for n, some in parts)
    purity = _share(np.asarray(particles) / picks) if picks else None
    return SetAudit(
        name=name,
        picks=picks,
        shared=shared,
        excess=excess,
        repeats=picks - shared - excess,
        purity=purity,
        sentence=_sentence(purity, f"the {picks:,} picks of {name}")
        if purity
        else "It has no picks.",
    )


def _share(draws: Floats) -> Share:
    estimate, low, high = np.clip([draws[0], *np.quantile(draws, [0.025, 0.975])], 0, 1).tolist()
    return Share(estimate=estimate, low=min(low, estimate), high=max(high, estimate))


def _sentence(share: Share, what: str) -> str:
    return (
        f"About {share.estimate:.0%} of {what} look like particles "
        f"({share.low:.0%} to {share.high:.0%})."
    )
