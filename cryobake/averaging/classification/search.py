"""The exhaustive search over class, angle and shift, in circular harmonics.

With an image's rings expanded as Σ A[m, r] exp(imθ), and a shifted reference's as Σ B[m, r]
exp(imθ), their product at every angle φ is Σ_m exp(imφ) Σ_r r A[m, r] conj(B[m, r]). Both sums are
matrix products, which leaves about 2 × harmonics multiplications for each pose.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cryobake.arrays import Floats, Indices, Pixels
from cryobake.averaging.classification.conditioning import Images
from cryobake.averaging.classification.grid import Grid
from cryobake.averaging.classification.poses import Choices, Plane, Poses
from cryobake.averaging.classification.references import References

NEVER = -1e6
"""The log odds of an empty class."""

_ALTERNATIVES = 3
_SCORES_AT_ONCE = 2**18  # a block of scores should stay in the processor's cache
_AMPLITUDE_VARIANCE = 0.3**2


@dataclass(frozen=True)
class Sweep:
    """How finely and how far one search looks."""

    cycles: float
    """The highest frequency it uses, which sets its steps."""
    reach: float
    """The longest shift from an image's present pose."""

    @property
    def step(self) -> float:
        """The distance between neighbouring shifts."""
        return 0.42 / self.cycles

    @property
    def shifts(self) -> Plane:
        """The points of a hexagonal lattice within reach, the origin among them."""
        most = int(2 * self.reach / self.step)
        steps = np.arange(-most, most + 1)
        lattice = (steps + steps[:, None] * np.exp(1j * np.pi / 3)).ravel() * self.step
        return np.asarray(lattice[np.abs(lattice) <= self.reach + 1e-9])


def log_likelihood(product: Pixels, energy: Pixels) -> Pixels:
    """Return log p(image | reference) - log p(image | noise), for an amplitude of about 1.

    `product` is that of the image with the reference, and `energy` the reference's with itself,
    both under the image's CTF. The amplitude has a normal prior, and is integrated out.
    """
    v = _AMPLITUDE_VARIANCE
    fit = np.maximum(1 + v * product, 0) ** 2 / (1 + v * energy)
    return np.asarray((fit - 1) / (2 * v) - np.log1p(v * energy) / 2, dtype=np.float32)


@dataclass(frozen=True)
class Prior:
    """What is expected of an image before it is seen."""

    log_shares: Floats
    """(classes,): the log of the fraction of images in each class."""
    spread: float
    """The standard deviation, along each axis, of a particle's distance from its box's centre."""


@dataclass(frozen=True)
class Proposals:
    """The few classes that deserve a closer look, as (images, alternatives)."""

    choices: Choices
    bonus: Pixels
    """What turns a pose's log posterior into its class's: the class's share and its other poses."""


class Search:
    """Finds the classes that fit an image best, and its pose in each."""

    def __init__(self, references: References, sweep: Sweep, prior: Prior) -> None:
        self.references, self.prior = references, prior
        grid = references.grid
        self._shifts = sweep.shifts
        self._polar = polar = _polar(grid, sweep)
        smooth = references.band(0, sweep.cycles)
        self._power = smooth.power
        canvases = grid.canvases(smooth.spectra, grid.side * grid.spacing)
        rows = np.repeat(np.arange(len(references)), len(self._shifts))
        shifted = Poses(np.ones(len(rows), dtype=complex), np.tile(self._shifts, len(references)))
        harmonics = polar.expand(grid.sample(canvases, shifted, polar.points, rows))
        weighted = (harmonics * polar.areas).transpose(0, 1, 3, 2)
        self._bank = np.ascontiguousarray(weighted).reshape(len(harmonics), -1, len(rows))

    def propose(self, images: Images, around: Poses, rng: np.random.Generator | None) -> Proposals:
        """Search every angle, and the shifts near `around`.

        With `rng`, classes and poses are drawn from the posterior instead of taken at its peak.
        Noisy images then blur a mean as they would in a weighted average over all their poses.
        """
        count, classes = len(images), len(self.references)
        luck = _gumbel(rng, (count, classes)) + self.prior.log_shares.astype(np.float32)
        energy = images.transfer @ self._power.T
        luck[energy <= 0] = NEVER
        labels, terms = self._shortlist(self._pairs(images, around), around, energy, luck)
        scores = (self._polar.waves @ terms.reshape(len(terms), -1)).reshape(-1, *terms.shape[1:])
        scores -= scores.max(axis=0).max(axis=2, keepdims=True)
        np.maximum(scores, -30, out=scores)  # exp is slow where it underflows
        by_shift = np.exp(scores).sum(axis=0)
        shift = (np.log(by_shift) + _gumbel(rng, by_shift.shape)).argmax(axis=2)
        image, alternative = np.indices(labels.shape)
        by_angle = scores[:, image, alternative, shift]
        angle = (by_angle + _gumbel(rng, by_angle.shape)).argmax(axis=0)
        bonus = np.log(by_shift.sum(axis=2)) - by_angle[angle, image, alternative]
        turn = self._polar.turns[angle]
        poses = around[:, None].then(turn, -turn * self._shifts[shift])
        return Proposals(Choices(labels, poses), bonus + luck[image, labels])

    def _pairs(self, images: Images, around: Poses) -> Pixels:
        """Return the rows that give the real and imaginary parts of A conj(B) in a real product."""
        values = self.references.grid.sample(images.canvases, around, self._polar.points)
        harmonics = self._polar.expand(values)
        real, imaginary = harmonics[:, 0], harmonics[:, 1]
        return np.stack([np.dstack([real, imaginary]), np.dstack([imaginary, -real])], axis=1)

    def _shortlist(
        self, pairs: Pixels, around: Poses, energy: Pixels, luck: Pixels
    ) -> tuple[Indices, Pixels]:
        """Return the likeliest classes, and their scores' (harmonics, images, classes, shifts)."""
        orders, _, count, rings = pairs.shape
        classes, shifts = len(self.references), len(self._shifts)
        labels = np.empty((count, min(_ALTERNATIVES, classes)), np.int64)
        kept = np.empty((2 * orders, *labels.shape, shifts), np.float32)
        penalty = self._shift_prior(around)[:, :, None]
        size = max(4, _SCORES_AT_ONCE // (classes * shifts * len(self._polar.turns)))
        for start in range(0, count, size):
            rows = slice(start, start + size)
            terms = pairs[:, :, rows].reshape(orders, -1, rings) @ self._bank
            terms = terms.reshape(2 * orders, -1, classes, shifts)
            terms[:4] += penalty[:, rows]
            scores = self._polar.waves @ terms.reshape(2 * orders, -1)
            peak = scores.max(axis=0).reshape(-1, classes, shifts).max(axis=2)
            odds = log_likelihood(peak, energy[rows]) + luck[rows]
            labels[rows] = np.argsort(-odds, axis=1, kind="stable")[:, : labels.shape[1]]
            kept[:, rows] = terms[:, np.arange(len(odds))[:, None], labels[rows]]
        return labels, kept

    def _shift_prior(self, around: Poses) -> Pixels:
        """Return -|centre|² / 2σ² at every shift, which has harmonics of order 0 and 1 in angle."""
        scale = 0.5 / self.prior.spread**2
        flat = -scale * (np.abs(around.centre[:, None]) ** 2 + np.abs(self._shifts) ** 2)
        cross = scale * (around.centre.conj() * around.turn)[:, None] * self._shifts
        return np.array([flat, 0 * flat, cross.real, cross.imag], dtype=np.float32)


def _gumbel(rng: np.random.Generator | None, shape: tuple[int, ...]) -> Pixels:
    """Return the noise that turns the largest of some log odds into a draw from them."""
    if rng is None:
        return np.zeros(shape, np.float32)
    return np.asarray(-np.log(rng.standard_exponential(shape, np.float32) + 1e-20))


class _Polar:
    """Rings that cover a reference at any of a sweep's shifts, and the harmonics kept of them."""

    def __init__(self, grid: Grid, sweep: Sweep) -> None:
        gap = 1 / (grid.cycles + sweep.cycles)  # the coarsest at which the product is exact
        radii = np.arange(gap / 2, 0.5 + 0.7 * sweep.reach + gap / 2, gap)
        orders = np.arange(int(2.4 * sweep.cycles) + 1)
        spokes = 8 * int(np.ceil((2 * np.pi * radii[-1] * grid.cycles + orders[-1]) / 8))
        theta = 2 * np.pi * np.arange(spokes) / spokes
        self.points: Plane = np.outer(radii, np.exp(1j * theta)).astype(complex).ravel()
        self.areas = (2 * np.pi * radii * gap / grid.spacing**2).astype(np.float32)
        self._analysis = (_cos_and_minus_sin(theta, orders) / spokes).T.copy()
        angles = 8 * int(np.ceil(0.75 * sweep.cycles))
        phi = 2 * np.pi * np.arange(angles) / angles
        self.turns: Plane = np.exp(1j * phi)
        self.waves = _cos_and_minus_sin(phi, orders)
        self.waves[:, 2:] *= 2  # each order above 0 stands for its negative too

    def expand(self, values: Pixels) -> Pixels:
        """Turn (n, points) values into (orders, real and imaginary, n, rings) coefficients."""
        harmonics = self._analysis @ values.reshape(-1, self._analysis.shape[1]).T
        return np.asarray(harmonics, np.float32).reshape(-1, 2, len(values), len(self.areas))


_polar = cache(_Polar)


def _cos_and_minus_sin(angles: Floats, orders: Indices) -> Pixels:
    return np.exp(-1j * np.outer(angles, orders)).astype(np.complex64).view(np.float32)
