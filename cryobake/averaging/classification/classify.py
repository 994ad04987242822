"""Aligns and classifies a stack: classes are learnt on a sample, and the rest assigned to them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cryobake.arrays import Indices
from cryobake.averaging.classification.conditioning import Conditioner
from cryobake.averaging.classification.grid import Grid
from cryobake.averaging.classification.learning import Learner
from cryobake.averaging.classification.matching import Assigner, chunks
from cryobake.averaging.classification.options import ClassifyOptions
from cryobake.averaging.classification.poses import Choices, Poses
from cryobake.averaging.classification.relabelling import with_relabelled_source
from cryobake.averaging.classification.templates import calibrate, read_templates
from cryobake.averaging.particles import Particles
from cryobake.errors import InputError
from cryobake.parallel import thread_map
from cryobake.progress import Progress, silent, span

_CYCLES = 16.0
_SMALLEST_PX = 8
_DEFAULT_DIAMETER = 0.8
_CALIBRATION_SAMPLE = 512


def classify(
    particles: Particles,
    options: ClassifyOptions | None = None,
    *,
    references: Path | str | None = None,
    progress: Progress = silent,
) -> Particles:
    """Return the particles with new classes and alignments. Those they came with are ignored.

    Classes are numbered from 1, the largest first. With `references`, an MRC stack of images or a
    cubic map, class i is aligned to its i-th image or projection instead.
    """
    options = options or ClassifyOptions()
    if not len(particles):
        raise InputError("there are no particles to classify")
    diameter_px, notes = _diameter_px(particles, options)
    grid = Grid(min(_CYCLES, diameter_px / 2), options.max_shift)
    progress(0, "Measuring the noise")
    conditioner = Conditioner.fit(grid, particles, diameter_px)
    order = np.random.default_rng(options.seed).permutation(len(particles))
    found = Choices(np.zeros(len(particles), np.int64), Poses.identity(len(particles)))
    if references is None:
        sample, rest = np.split(order, [options.sample_size])
        share = len(sample) / (len(sample) + 2 * len(rest) / options.iterations)
        learner = Learner(
            grid, conditioner.images(particles[sample]), options.classes, options.seed
        )
        learner.learn(options.iterations, span(progress, 0, share))
        found[sample], assign = learner.best, Assigner(learner.references(), learner.prior)
        del learner
    else:
        templates, remarks = read_templates(
            Path(references), options.classes, particles, conditioner
        )
        notes, rest, share = notes + remarks, order, 0.2
        images = conditioner.images(particles[order[:_CALIBRATION_SAMPLE]])
        assign = calibrate(templates, images, span(progress, 0, share))

    def assign_rows(rows: Indices) -> None:
        found[rows] = assign(conditioner.images(particles[rows])).choices[:, 0]

    rest = np.sort(rest)
    parts = [rest[rows] for rows in chunks(slice(0, len(rest)))]
    list(thread_map(assign_rows, parts, span(progress, share, 1), "Assigning particles"))
    psi_deg, origin_px = found.poses.as_relion(diameter_px)
    aligned = replace(
        particles,
        classes=1 + (found.labels if references else _by_size(found.labels)),
        psi_deg=psi_deg,
        origin_px=origin_px,
        notes=(*particles.notes, *notes),
    )
    return with_relabelled_source(aligned)


def _by_size(labels: Indices) -> Indices:
    """Renumber classes from 0, the largest first."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _diameter_px(particles: Particles, options: ClassifyOptions) -> tuple[float, list[str]]:
    box_px, pixel_size = particles.box_px, particles.pixel_size_angstrom
    if options.diameter_angstrom is None:
        diameter_px = options.diameter_px or _DEFAULT_DIAMETER * box_px
    elif pixel_size:
        diameter_px = options.diameter_angstrom / pixel_size
    else:
        raise InputError("a diameter in Å needs the pixel size; give that, or a diameter in pixels")
    sizes = f"{diameter_px:.3g} px in a box of {box_px} px"
    if pixel_size:
        sizes += f" at {pixel_size:g} Å/px"
    if not max(_SMALLEST_PX, box_px / 10) <= min(diameter_px, box_px) or diameter_px > 2 * box_px:
        raise InputError(
            f"the diameter is {sizes}; it must be at least {_SMALLEST_PX} px and a tenth of the "
            "box, and fit in the box"
        )
    if diameter_px > box_px:
        return box_px, [f"The diameter is {sizes}, so the whole box is used."]
    return diameter_px, []
