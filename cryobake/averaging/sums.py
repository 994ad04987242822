"""Weighted sums of a class at full resolution, and the means and FRC that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cryobake.arrays import Floats, Pixels
from cryobake.averaging.alignment import edge_level, is_interpolated
from cryobake.averaging.fourier import power, rings_of, to_images, to_spectra
from cryobake.averaging.particles import Particles
from cryobake.averaging.wiener import TINY, divide, signal_power
from cryobake.parallel import thread_map
from cryobake.progress import Progress, silent

_BATCHES_PER_TASK = 16
_LONE_WIENER_TERM = 0.1
"""Stands in for noise / signal where one image leaves no way to measure it."""


@dataclass(frozen=True)
class Sums:
    """Sums over aligned images x with CTFs c and weights w, on a flattened half spectrum."""

    box_px: int
    numerator: NDArray[np.complex128]
    """Of w c x."""
    denominator: Floats
    """Of w c²."""
    weight: float
    """Of w."""
    weight_squares: float
    """Of w²."""
    interpolated_weight: float
    """Of w, over the images that their alignment has blurred."""

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.box_px,
            self.numerator + other.numerator,
            self.denominator + other.denominator,
            self.weight + other.weight,
            self.weight_squares + other.weight_squares,
            self.interpolated_weight + other.interpolated_weight,
        )

    @property
    def spread(self) -> float:
        """The numerator's variance per unit of the denominator, where the images' noise is 1."""
        return self.weight_squares / (self.weight + TINY)

    def spectrum(self, wiener_term: Floats | float = 0.0) -> NDArray[np.complex128]:
        """Return the spectrum of the mean."""
        return self.numerator * divide(np.ones(1), self.denominator + wiener_term)

    def plain_image(self) -> Pixels:
        """Return the mean as equation 21 prints it; without CTFs, the weighted average."""
        return to_images(self.spectrum().reshape(self.box_px, -1))

    def restored_image(self, wiener_term: Floats) -> Pixels:
        """Return the regularised mean, without the alignment's blur and with its edge at 0."""
        blurred = self.interpolated_weight / (self.weight + TINY)
        spectrum = self.spectrum(wiener_term) / (1 - blurred * (1 - _bilinear_gain(self.box_px)))
        spectrum[0] = 0
        image = to_images(spectrum.reshape(1, self.box_px, -1))
        return np.asarray(image[0] - np.float32(edge_level(image)[0]))


def weighted_sums(particles: Particles, weights: Floats, progress: Progress = silent) -> list[Sums]:
    """Read the images once, and sum them under each row of (sums, n) `weights`."""
    box = particles.box_px
    size = box * (box // 2 + 1)
    singles = np.where(weights > 1e-12 * weights.max(axis=1, keepdims=True, initial=0), weights, 0)
    scales = singles.max(axis=1, keepdims=True, initial=TINY)
    singles = (singles / scales).astype(np.float32)

    def add(batches: Sequence[slice]) -> Pixels:
        total = np.zeros((len(weights), 3 * size), np.float32)
        for rows in batches:
            products, ctf_squares = _terms(particles[rows])
            total[:, : 2 * size] += singles[:, rows] @ products
            total[:, 2 * size :] += singles[:, rows] @ ctf_squares
        return total

    batches = particles.batches()
    tasks = [batches[i : i + _BATCHES_PER_TASK] for i in range(0, len(batches), _BATCHES_PER_TASK)]
    total = sum(thread_map(add, tasks, progress), np.zeros((len(weights), 3 * size))) * scales
    blurred = is_interpolated(particles.psi_deg, particles.origin_px)
    return [
        Sums(box, row[: 2 * size].view(complex), row[2 * size :], w.sum(), w @ w, w[blurred].sum())
        for row, w in zip(total, weights, strict=True)
    ]


def wiener_term(first: Sums, second: Sums) -> Floats:
    """Return noise / signal at each coefficient. The noise is what two halves disagree on."""
    rings, both = rings_of(first.box_px), first + second
    if min(first.weight, second.weight) <= 1e-6 * both.weight:
        return np.full(len(rings.ring), _LONE_WIENER_TERM * both.weight)
    difference = first.numerator * second.denominator - second.numerator * first.denominator
    crossed = first.spread * second.denominator + second.spread * first.denominator
    freedom = rings.total(first.denominator * second.denominator * crossed)
    noise = both.spread * divide(rings.total(power(difference)), freedom)
    signal = signal_power(power(both.numerator), both.denominator, noise, rings)
    return np.asarray((noise / signal)[rings.ring] + 1e-6 * both.weight)


def ring_correlation(first: Sums, second: Sums, wiener_term: Floats | float) -> Floats:
    """Return the FRC of two half means, from ring 1 to Nyquist. It is empty if a half is."""
    if not (first.weight and second.weight):
        return np.zeros(0)
    rings = rings_of(first.box_px)
    one, other = first.spectrum(wiener_term), second.spectrum(wiener_term)
    norms = np.sqrt(rings.total(power(one)) * rings.total(power(other)))
    return divide(rings.total((one * other.conj()).real), norms)[1 : first.box_px // 2 + 1]


def _terms(particles: Particles) -> tuple[Pixels, Pixels]:
    """Return c x, as pairs of floats, and c², with one row per image."""
    count, box = len(particles), particles.box_px
    spectra = to_spectra(particles.load_aligned()).reshape(count, -1)
    if particles.ctfs is None or particles.pixel_size_angstrom is None:
        return spectra.view(np.float32), np.ones(spectra.shape, np.float32)
    ctfs = particles.ctfs.turned(particles.psi_deg)
    ctf = ctfs.on_grid((box, box), particles.pixel_size_angstrom).reshape(count, -1)
    spectra *= np.where(ctfs.premultiplied[:, None], 1, ctf) if ctfs.premultiplied.any() else ctf
    return spectra.view(np.float32), np.square(ctf, out=ctf)


@lru_cache(maxsize=2)
def _bilinear_gain(box_px: int) -> Floats:
    """Return what bilinear sampling leaves of each coefficient; it hardly depends on the angle."""
    kx, ky = np.fft.rfftfreq(box_px), np.fft.fftfreq(box_px)[:, None]
    return np.asarray((np.sinc(kx) * np.sinc(ky)).ravel() ** 2)
