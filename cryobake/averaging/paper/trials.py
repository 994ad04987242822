"""The paper's simulated stacks, and what each method makes of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cryobake.arrays import Floats, Pixels
from cryobake.averaging.band import whole_band
from cryobake.averaging.estimators import ESTIMATORS
from cryobake.averaging.estimators.baselines import with_plain_mean
from cryobake.averaging.fourier import power, rings_of, to_spectra
from cryobake.averaging.means import weighing_band
from cryobake.averaging.members import measure_members
from cryobake.averaging.options import AverageOptions
from cryobake.averaging.orientations import spread_angles
from cryobake.averaging.paper.common_lines import CommonLines
from cryobake.averaging.paper.options import ReproduceOptions
from cryobake.averaging.paper.rates import best_threshold, precision_recall, sweep
from cryobake.averaging.particles import Particles
from cryobake.parallel import thread_map
from cryobake.simulation import phantoms
from cryobake.simulation.particles import (
    Design,
    SimulatedParticles,
    Specimen,
    apply_ctfs,
    simulate_particles,
)

ONE_DEFOCUS = (13_000,)
FIVE_DEFOCI = (10_000, 18_000, 20_000, 28_000, 35_000)
IMAGES_PER_DEFOCUS = 30
THRESHOLDS = np.linspace(0, 1, 401)
METHODS = {
    "wme": AverageOptions(exact=True),
    "w-estimator": AverageOptions(),
    "mixture": AverageOptions(method="mixture"),
}
"""The paper's estimator as printed, and Cryobake's two."""

_COMMON_LINE_MEANS = 899

Results = dict[str, Floats]


@dataclass(frozen=True)
class Trials:
    """Repeated stacks of one condition. Each defocus group of each stack counts as a trial."""

    is_inlier: Floats
    """(stacks, groups, 30) 1 or 0."""
    weights: Results
    """(stacks, groups, 30) for each estimator."""
    scores: Results
    """(stacks, groups, 30) for each method that needs a threshold."""

    def rates(self, method: str, group: int | slice = slice(None)) -> Floats:
        """Return (trials, 2) precision and recall; a threshold is taken at its best."""
        if method in self.scores:
            groups = np.atleast_1d(np.arange(self.is_inlier.shape[1])[group])
            sweeps = [self.swept(method, one) for one in groups]
            return np.concatenate([swept[:, best_threshold(swept)] for swept in sweeps])
        found = precision_recall(self.weights[method][:, group], self.is_inlier[:, group] > 0)
        return found.reshape(-1, 2)

    def swept(self, method: str, group: int = 0) -> Floats:
        """Return (stacks, thresholds, 2) precision and recall at each of `THRESHOLDS`."""
        return sweep(self.scores[method][:, group], self.is_inlier[:, group] > 0, THRESHOLDS)

    def threshold(self, method: str, group: int = 0) -> float:
        """Return the best threshold, chosen with the truth in hand."""
        return float(THRESHOLDS[best_threshold(self.swept(method, group))])


class Laboratory:
    """Runs the paper's experiments on one map."""

    def __init__(self, volume: Pixels, pixel_size_angstrom: float, options: ReproduceOptions):
        self.volume, self.specimen = volume, Specimen.of(volume)
        self.pixel_size_angstrom, self.options = pixel_size_angstrom, options

    def simulate(
        self, snr_db: float, outliers: float, defoci: tuple[int, ...], repeat: int
    ) -> SimulatedParticles:
        """Simulate 30 aligned images at each defocus."""
        count, snr = IMAGES_PER_DEFOCUS * len(defoci), 10 ** (snr_db / 10)
        design = Design(count, self.pixel_size_angstrom, snr, outliers, defoci_angstrom=defoci)
        return simulate_particles(self.specimen, design, self.options.seed * 10**6 + repeat)

    def single_ctf(self, snr_db: float, outliers: float, *, common_lines: bool = False) -> Trials:
        """Run section V-D. The estimators are not told the CTF, which is part of the signal."""
        lines = self._common_lines(snr_db) if common_lines else None

        def judge(particles: Particles) -> tuple[Results, Results]:
            blind = replace(particles, ctfs=None)
            scores = {"cc": _correlations(blind)}
            if lines is not None:
                scores["cl"] = lines.correlations(particles.load())
            return _weights(blind), scores

        return self._repeat(snr_db, outliers, ONE_DEFOCUS, judge)

    def multiple_ctfs(self, snr_db: float, outliers: float) -> Trials:
        """Run section V-E. `cc` and `wme(s)` see one defocus group at a time."""

        def judge(particles: Particles) -> tuple[Results, Results]:
            rows = np.arange(len(particles)).reshape(-1, IMAGES_PER_DEFOCUS)
            groups = [replace(particles[group], ctfs=None) for group in rows]
            alone = np.concatenate([_weigh(group, METHODS["wme"]) for group in groups])
            scores = np.concatenate([_correlations(group) for group in groups])
            return {"wme(s)": alone} | _weights(particles), {"cc": scores}

        return self._repeat(snr_db, outliers, FIVE_DEFOCI, judge)

    def errors_by_ring(
        self, snr_db: float, outliers: float, weights: Mapping[str, Floats]
    ) -> Results:
        """Return the (rings,) MSE of each weighting of `single_ctf`'s stacks; the noise's is 1."""
        box = len(self.volume)
        errors = np.zeros((len(weights), box * (box // 2 + 1)))
        for repeat in range(self.options.repeats):
            stack = self.simulate(snr_db, outliers, ONE_DEFOCUS, repeat)
            chosen = np.stack([one[repeat, 0] for one in weights.values()])
            means = _weighted_means(stack.particles.load(), chosen)
            errors += power(to_spectra(means - self._signal(stack))).reshape(errors.shape)
        errors /= box**2 * self.options.repeats
        rings = [rings_of(box).mean(one)[1 : box // 2 + 1] for one in errors]
        return dict(zip(weights, rings, strict=True))

    def influence(self, snr_db: float, correlations: Floats) -> Results:
        """Return how far one added image moves each mean, times n, over |theta|.

        The image has theta itself as its component along theta, and as much noise across it as
        gives it each correlation: the limit that the paper takes after equation 16.
        """
        stack = self.simulate(snr_db, 0, ONE_DEFOCUS * 4, 0)
        images, theta = stack.particles.load(), self._signal(stack)
        across = np.random.default_rng(self.options.seed).standard_normal(theta.shape)
        across -= theta * np.vdot(across, theta) / np.vdot(theta, theta)
        across *= np.linalg.norm(theta) / np.linalg.norm(across)

        def means(images: Pixels) -> Pixels:
            weights = [np.ones(len(images)), *_weights(Particles.of(images)).values()]
            return _weighted_means(images, np.stack(weights))

        added = [(theta + across * np.sqrt(one**-2 - 1)).astype(np.float32) for one in correlations]
        moved = np.stack([means(np.concatenate([images, one])) for one in added]) - means(images)
        sizes = np.linalg.norm(moved, axis=(2, 3)).T * (len(images) + 1) / np.linalg.norm(theta)
        return dict(zip(["mean", *METHODS], sizes, strict=True))

    def _repeat(
        self,
        snr_db: float,
        outliers: float,
        defoci: tuple[int, ...],
        judge: Callable[[Particles], tuple[Results, Results]],
    ) -> Trials:
        def one(repeat: int) -> tuple[Floats, Results, Results]:
            stack = self.simulate(snr_db, outliers, defoci, repeat)
            return stack.is_inlier.astype(float), *judge(stack.particles)

        truth, *found = zip(*thread_map(one, range(self.options.repeats)), strict=True)
        shape = len(truth), len(defoci), IMAGES_PER_DEFOCUS
        weights, scores = (
            {name: np.reshape([run[name] for run in runs], shape) for name in runs[0]}
            for runs in found
        )
        return Trials(np.reshape(truth, shape), weights, scores)

    def _signal(self, stack: SimulatedParticles, views: Pixels | None = None) -> Pixels:
        """Return views of the map, by default the stack's own, as the stack's CTF shows them."""
        assert stack.particles.ctfs is not None
        gain = stack.projections.std() / self.specimen.projections.std()
        clean = gain * (self.specimen.projections if views is None else views)
        return apply_ctfs(clean, stack.particles.ctfs[:1], self.pixel_size_angstrom)

    def _common_lines(self, snr_db: float) -> CommonLines:
        """Simulate the other directions' class means, each with the noise of 30 images."""
        angles_deg = spread_angles(_COMMON_LINE_MEANS + 1, hemisphere=True)[1:]
        stack = self.simulate(snr_db, 0, ONE_DEFOCUS, 0)
        means = self._signal(stack, phantoms.project(self.volume, angles_deg))
        rng = np.random.default_rng([self.options.seed, 1])
        means += rng.standard_normal(means.shape, np.float32) * IMAGES_PER_DEFOCUS**-0.5
        return CommonLines(self.specimen.angles_deg[0], means, angles_deg)


def _weigh(particles: Particles, options: AverageOptions) -> Floats:
    with measure_members(particles, weighing_band(particles.box_px, options)) as members:
        return ESTIMATORS[options.method](members, options).weights


def _weights(particles: Particles) -> Results:
    return {name: _weigh(particles, options) for name, options in METHODS.items()}


def _correlations(particles: Particles) -> Floats:
    with measure_members(particles, whole_band(particles.box_px)) as members:
        return with_plain_mean(members, exact=True).correlation


def _weighted_means(images: Pixels, weights: Floats) -> Pixels:
    totals = weights.sum(axis=1, keepdims=True)
    return np.tensordot(weights / np.where(totals, totals, 1), images, 1).astype(np.float32)
