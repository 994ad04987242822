"""What a result says about itself: convergence, effective counts, resolution and weight trends."""

from importlib.metadata import version

import numpy as np

from cryobake.arrays import Floats, Indices
from cryobake.averaging.options import AverageOptions
from cryobake.averaging.results import FLAGS, ClassMean, ClassMeans
from cryobake.averaging.wiener import divide
from cryobake.models import Report

FRC_THRESHOLD = 0.143
_DEFOCUS_BINS = 8


class Resolution(Report):
    """The agreement of two half means."""

    frc: list[float]
    """At each of the report's frequencies."""
    resolution_px: float | None
    """Where the FRC first falls below 0.143, or Nyquist. None if it starts below."""
    resolution_angstrom: float | None


class ClassReport(Report):
    """One class. Particles are given by their place in the input, from 0."""

    number: int
    particles: int
    kept: int
    effective_particles: float
    """(sum of w)² / sum of w²: how many equal weights would leave the same noise."""
    converged: bool
    changes: list[float]
    """The share of the total weight that each iteration moved."""
    robust: Resolution | None
    """None where a half is empty."""
    plain: Resolution | None
    best_rows: list[int]
    worst_rows: list[int]


class GroupReport(Report):
    """The particles of one micrograph or one range of defocus."""

    name: str
    particles: int
    kept: int
    mean_weight: float
    relative_weight: float
    """The mean of each weight over its class's mean weight: 1 is typical."""
    defocus_angstrom: float | None


class ClassMeansReport(Report):
    """The evidence that comes with class means. `classes` is in the order of the means."""

    version: str
    options: AverageOptions
    source: str | None
    particles: int
    kept: int
    box_px: int
    pixel_size_angstrom: float | None
    ctf_corrected: bool
    flagged: dict[str, int]
    """How many images are blank, non-finite or inverted."""
    notes: list[str]
    """What was assumed, and what deserves a look."""
    frequencies_per_px: list[float]
    classes: list[ClassReport]
    by_micrograph: list[GroupReport]
    by_defocus: list[GroupReport]
    files: tuple[str, ...] = ()


def report_of(result: ClassMeans) -> ClassMeansReport:
    """Gather the evidence."""
    particles, rows = result.particles, result.rows
    box, size = particles.box_px, particles.pixel_size_angstrom
    counts = np.bincount(result.flags, minlength=len(FLAGS))
    by_micrograph, by_defocus = [], []
    if particles.micrographs is not None:
        index: dict[str, int] = {}
        group = [index.setdefault(str(name), len(index)) for name in particles.micrographs[rows]]
        by_micrograph = _groups(result, list(index), np.array(group))
    if particles.ctfs is not None:
        by_defocus = _groups(result, *_defocus_ranges(particles.ctfs.defocus_angstrom[rows]))
    return ClassMeansReport(
        version=version("cryobake"),
        options=result.options,
        source=particles.source.path.name if particles.source else None,
        particles=len(rows),
        kept=int(result.kept.sum()),
        box_px=box,
        pixel_size_angstrom=size,
        ctf_corrected=particles.ctfs is not None,
        flagged=dict(zip(FLAGS[1:], counts[1:].tolist(), strict=True)),
        notes=[*particles.notes, *_warnings(result)],
        frequencies_per_px=(np.arange(1, box // 2 + 1) / box).tolist(),
        classes=[_class_report(one, box, size) for one in result.classes],
        by_micrograph=by_micrograph,
        by_defocus=by_defocus,
    )


def resolution_px(frc: Floats, box_px: int) -> float | None:
    """Return the period at which an FRC, given from ring 1, first falls below the threshold.

    Ring 1 is passed over: its eight coefficients say more of the ice than of the particle.
    """
    below = np.flatnonzero(frc[1:] < FRC_THRESHOLD) + 1
    if not len(below):
        return box_px / len(frc)
    before, after = frc[below[0] - 1], frc[below[0]]
    if before < FRC_THRESHOLD:
        return None
    return float(box_px / (below[0] + (before - FRC_THRESHOLD) / (before - after)))


def _class_report(one: ClassMean, box_px: int, pixel_size: float | None) -> ClassReport:
    def resolution(frc: Floats) -> Resolution | None:
        if not len(frc):
            return None
        period = resolution_px(frc, box_px)
        angstrom = period * pixel_size if period and pixel_size else None
        return Resolution(
            frc=frc.round(4).tolist(), resolution_px=period, resolution_angstrom=angstrom
        )

    return ClassReport(
        number=one.number,
        particles=len(one.rows),
        kept=int(one.kept.sum()),
        effective_particles=float(divide(one.weights.sum() ** 2, one.weights @ one.weights)),
        converged=one.converged,
        changes=one.changes.round(6).tolist(),
        robust=resolution(one.frc),
        plain=resolution(one.plain_frc),
        best_rows=one.best_rows.tolist(),
        worst_rows=one.worst_rows.tolist(),
    )


def _defocus_ranges(defoci: Floats) -> tuple[list[str], Indices]:
    """Cut at quantiles, unless there are so few defoci that each can have its own group."""
    edges = np.unique(defoci)
    if len(edges) > _DEFOCUS_BINS:
        shares = np.arange(_DEFOCUS_BINS) / _DEFOCUS_BINS
        edges = np.unique(np.quantile(defoci, shares, method="lower"))
    group = np.searchsorted(edges, defoci, side="right") - 1
    ends = [
        dict.fromkeys(f"{d / 1e4:.2f}" for d in (low, defoci[group == i].max()))
        for i, low in enumerate(edges)
    ]
    return [" to ".join(pair) + " µm" for pair in ends], group


def _groups(result: ClassMeans, names: list[str], group: Indices) -> list[GroupReport]:
    rows, ctfs, sizes = result.rows, result.particles.ctfs, np.bincount(group)
    relative = np.zeros(len(result.particles))
    for one in result.classes:
        relative[one.rows] = divide(one.weights, one.weights.mean())
    kept, weight, typical = (
        np.bincount(group, values[rows]) for values in (result.kept, result.weights, relative)
    )
    defocus = None if ctfs is None else np.bincount(group, ctfs.defocus_angstrom[rows])
    return [
        GroupReport(
            name=name,
            particles=int(sizes[i]),
            kept=int(kept[i]),
            mean_weight=weight[i] / sizes[i],
            relative_weight=typical[i] / sizes[i],
            defocus_angstrom=None if defocus is None else defocus[i] / sizes[i],
        )
        for i, name in enumerate(names)
    ]


def _warnings(result: ClassMeans) -> list[str]:
    flags, particles = result.flags, result.particles

    def flagged(name: str) -> list[int]:
        return list(np.flatnonzero(flags == FLAGS.index(name)) + 1)

    found = {
        "Blank images, given weight 0: particle": flagged("blank"),
        "Non-finite images, given weight 0: particle": flagged("non-finite"),
        "Images of inverted contrast: particle": flagged("inverted"),
        "No weight left, so an empty mean: class": [
            one.number for one in result.classes if not one.weights.any()
        ],
        "Not converged: class": [one.number for one in result.classes if not one.converged],
    }
    notes = [
        f"{words} {', '.join(map(str, numbers[:5]))}"
        + (f" and {len(numbers) - 5:,} more." if len(numbers) > 5 else ".")
        for words, numbers in found.items()
        if len(numbers)
    ]
    if not (particles.psi_deg.any() or particles.origin_px.any()):
        notes.append("No alignments are given, so the images are taken to be aligned already.")
    return notes
