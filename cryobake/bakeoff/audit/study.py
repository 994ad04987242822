"""What auditing and cleaning share: groups, references, and the scale on which picks are judged."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from cryobake.arrays import Floats, Indices
from cryobake.averaging.extraction.sources import find_sources
from cryobake.bakeoff.audit.cutting import Cutter
from cryobake.bakeoff.audit.guard import outnumbers_noise, shows_unseen_signal
from cryobake.bakeoff.audit.options import AuditOptions
from cryobake.bakeoff.audit.purity import DRAWS, Calibration
from cryobake.bakeoff.audit.sampling import draw_samples
from cryobake.bakeoff.audit.scoring import Coarse, Measures, Scorer, joined
from cryobake.bakeoff.grouping import group_picks
from cryobake.errors import InputError
from cryobake.picks import PickSet
from cryobake.progress import Progress, span


class Study:
    """Samples of some pick sets, cut out and measured. The sets must name micrographs alike."""

    def __init__(
        self,
        micrographs: Mapping[str, Path],
        sets: Mapping[str, PickSet],
        options: AuditOptions,
        ctfs: Path | str | None,
        progress: Progress,
    ) -> None:
        picked = sorted({name for each in sets.values() for name, xy in each.items() if len(xy)})
        sources = find_sources(micrographs, picked, ctfs, options.pixel_size_angstrom)
        usable = {source.name: source.name for source in sources.found}
        self.sets = {name: picks.renamed(usable) for name, picks in sets.items()}
        for source in sources.found:
            if options.diameter_px > min(source.shape):
                raise InputError(f"{source.path.name}: the particle's diameter does not fit in it")
            for picks in self.sets.values():
                source.check(picks.on(source.name), options.diameter_px)
        self.radius_px = options.radius_px or options.diameter_px / 2
        self.groups = group_picks(self.sets, self.radius_px)
        self.samples = samples = draw_samples(self.groups, sources, options)
        self.cutter = Cutter(sources, options.diameter_px)
        self.particles = self.cutter.particles(samples.spots, span(progress, 0, 0.2))

        teachers = self.particles[samples.teachers]
        self.scorer = Scorer(teachers, self.cutter.diameter_px, options, span(progress, 0.2, 0.6))
        others = np.setdiff1d(np.arange(len(samples.spots)), samples.teachers)
        measured = [
            self.scorer.measure_teachers(teachers),
            self.scorer.measure(self.particles[others], span(progress, 0.6, 0.95)),
        ]
        self.measures: Measures = joined(measured)[np.argsort(np.append(samples.teachers, others))]
        self._rng = np.random.default_rng([options.seed, 2])
        self.calibration = Calibration.fit(
            self.measures[samples.positives], self.measures[samples.negatives], self._rng
        )
        self.positives = self.scorer.align_coarsely(self.particles[samples.positives])
        self.confirmed = self.calibration.tells_apart and (
            shows_unseen_signal(self.positives.unseen) or self._outnumbers_noise()
        )

    def _outnumbers_noise(self) -> bool:
        samples, calibration = self.samples, self.calibration
        random = self.particles[samples.negatives]
        decoys = self.scorer.measure(replace(random, images=-random.load()))
        match, of_decoys = map(
            calibration.usual_matches, (self.measures[samples.positives], decoys)
        )
        return outnumbers_noise(match, samples.density, of_decoys)

    def aligned(self, rows: Indices) -> Coarse:
        """Align some of the spots coarsely. The shared sample is usually the positives."""
        if np.array_equal(rows, self.samples.positives):
            return self.positives
        return self.scorer.align_coarsely(self.particles[rows])

    def purity(self, rows: Indices) -> Floats:
        """Return the share of particles among some of the spots, and then resamples of it."""
        if not (self.confirmed and len(rows)):
            return np.zeros(DRAWS + 1)
        return self.calibration.purity(self.measures[rows], self._rng)

    def probability(self, measures: Measures, purity: float) -> Floats:
        """Return the chance that each pick of a group of that purity is a particle."""
        return self.calibration.probability(measures, purity) * self.confirmed
