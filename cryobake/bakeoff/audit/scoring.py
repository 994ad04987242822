"""Learns the particle's views from some picks, and measures how any pick matches them."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from cryobake.arrays import Floats, Pixels
from cryobake.averaging.classification.conditioning import Conditioner, Images
from cryobake.averaging.classification.grid import Grid
from cryobake.averaging.classification.learning import Learner
from cryobake.averaging.classification.matching import Assigner, chunks, match, wide_sweep
from cryobake.averaging.classification.poses import Choices, Poses
from cryobake.averaging.classification.references import References
from cryobake.averaging.classification.search import Prior, Search
from cryobake.averaging.fourier import low_pass, soft_disc
from cryobake.averaging.particles import Particles
from cryobake.bakeoff.audit.options import AuditOptions
from cryobake.parallel import thread_map
from cryobake.progress import Progress, silent

_ALIGNED_CYCLES = 5.0
"""Per diameter. The guard against finding the references in noise aligns on nothing finer."""
_UNSEEN_CYCLES = 6.5  # the mask spreads each frequency over about one cycle
_CYCLES = 14.0
_MAX_SHIFT = 0.3
_LEAST_SPREAD = 0.15
_ITERATIONS = 6
_MEMBERS_PER_CLASS = 60


@dataclass(frozen=True)
class Measures:
    """What is measured on each of n picks."""

    match: Floats
    """The log likelihood of the best view and pose, against that of noise."""
    oddness: Floats
    """(n, 3) of what ice, carbon and edges have too much: contrast, misfit and straight lines."""

    def __len__(self) -> int:
        return len(self.match)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Coarse:
    """Picks aligned on low frequencies alone."""

    choices: Choices
    discs: Pixels
    """(n, points) of the grid, aligned, with every frequency."""
    unseen: Floats
    """Each one's match at the frequencies that alignment did not use: 0 ± 1 for noise."""


class Scorer:
    """References learnt from `teachers`, whose diameter is `diameter_px`."""

    def __init__(
        self, teachers: Particles, diameter_px: float, options: AuditOptions, progress: Progress
    ) -> None:
        self.grid = Grid(min(_CYCLES, diameter_px / 2), _MAX_SHIFT)
        self.diameter_px = diameter_px
        self.aligned_cycles = min(_ALIGNED_CYCLES, self.grid.cycles / 2)
        self.classes = int(np.clip(len(teachers) // _MEMBERS_PER_CLASS, 1, options.classes))
        self._conditioner = Conditioner.fit(self.grid, teachers, diameter_px)
        learner = Learner(self.grid, self._conditioner.images(teachers), self.classes, options.seed)
        learner.learn(_ITERATIONS, progress)
        self._prior = Prior(learner.prior.log_shares, max(learner.prior.spread, _LEAST_SPREAD))
        self._references = learner.references()
        self._without = [
            (rows, learner.references(fold)) for fold, rows in enumerate(learner.folds)
        ]

    def measure(self, particles: Particles, progress: Progress = silent) -> Measures:
        """Measure picks that were not among the teachers."""
        return self._measure(particles, self._references, progress)

    def measure_teachers(self, teachers: Particles) -> Measures:
        """Measure the teachers, each against references that leave it out."""
        return joined([self._measure(teachers[rows], others) for rows, others in self._without])

    def _measure(
        self, particles: Particles, references: References, progress: Progress = silent
    ) -> Measures:
        assign = Assigner(references, self._prior)

        def measure_some(rows: slice) -> Measures:
            images = self._conditioner.images(particles[rows])
            found = assign(images)
            misfit = self._misfit(images, references, found.choices[:, 0])
            contrast, lines = self._texture(particles.load(rows))
            return Measures(
                found.evidence.astype(float), np.column_stack([contrast, misfit, lines])
            )

        parts = chunks(slice(0, len(particles)))
        return joined(list(thread_map(measure_some, parts, progress, "Scoring picks")))

    def _misfit(self, images: Images, references: References, best: Choices) -> Floats:
        """Return the log of the coarse power that the best reference leaves unexplained."""
        grid = self.grid
        discs = grid.sample(images.canvases, best.poses, grid.points) * grid.mask
        fitted = references.discs[best.labels]
        amplitude = (discs * fitted).sum(axis=1) / ((fitted**2).sum(axis=1) + 1e-12)
        left = np.abs(grid.transform(discs - amplitude[:, None] * fitted)) ** 2
        coarse = np.abs(grid.frequencies) < _ALIGNED_CYCLES
        return np.asarray(np.log(left[:, coarse].sum(axis=1, dtype=float) + 1e-6))

    def _texture(self, images: Pixels) -> tuple[Floats, Floats]:
        """Return the log of the coarse contrast, and how far the gradients share one direction."""
        box = images.shape[-1]
        smooth = low_pass(images, _ALIGNED_CYCLES / self.diameter_px)
        window = soft_disc(box, 0.5 * self.diameter_px, 0.3 * self.diameter_px)
        contrast = np.log((smooth**4 * window).sum(axis=(1, 2), dtype=float) + 1e-12) / 4
        down, across = np.gradient(
            low_pass(images, 2 * _ALIGNED_CYCLES / self.diameter_px), axis=(1, 2)
        )
        slopes = (across + 1j * down) ** 2 * window
        return contrast, np.abs(slopes.sum(axis=(1, 2))) / (np.abs(slopes).sum(axis=(1, 2)) + 1e-12)

    def align_coarsely(self, particles: Particles) -> Coarse:
        """Align picks that were not among the teachers on low frequencies, and test the others."""
        grid, limit = self.grid, self.aligned_cycles
        low = replace(self._conditioner, passband=(0, limit))
        search = Search(self._references.band(0, limit), wide_sweep(grid, _MAX_SHIFT), self._prior)
        fine = self._references.band(limit + _UNSEEN_CYCLES - _ALIGNED_CYCLES, grid.cycles).discs
        fine = fine / (np.linalg.norm(fine, axis=1, keepdims=True) + 1e-12)
        high = replace(self._conditioner, passband=(limit, np.inf))
        count = len(particles)
        choices = Choices(np.zeros(count, np.int64), Poses.identity(count))
        coarse = Coarse(choices, np.empty((count, len(grid.points)), np.float32), np.empty(count))

        def align(rows: slice) -> None:
            images = low.images(some := particles[rows])
            best = choices[rows] = match(search, images, Poses.identity(len(some))).choices[:, 0]
            seen, unseen = (
                grid.sample(part.canvases, best.poses, grid.points)
                for part in (images, high.images(some))
            )
            coarse.discs[rows] = (seen + unseen) * grid.mask
            coarse.unseen[rows] = (unseen * fine[best.labels]).sum(axis=1)

        list(thread_map(align, chunks(slice(0, count))))
        return coarse


def joined(parts: list[Measures]) -> Measures:
    """Put measures end to end."""
    columns = ([getattr(part, field.name) for part in parts] for field in fields(Measures))
    return Measures(*map(np.concatenate, columns))
