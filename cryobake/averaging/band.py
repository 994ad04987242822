"""The Fourier coefficients on which particles are weighed.

Whether an image shows its class is decided at low resolution, so weights come from the first 32
rings of binned, masked images. That keeps an iteration's cost independent of the box.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from cryobake.arrays import Floats, Indices, Mask, Pixels
from cryobake.averaging.alignment import align
from cryobake.averaging.fourier import Rings, rings_of, soft_disc, to_spectra
from cryobake.averaging.particles import Particles

_RINGS = 32
_FAINTEST_CTF_SQUARED = 0.02
"""Below this, a premultiplied image holds more interpolation error than signal."""


class Terms(NamedTuple):
    """What some images add to a class mean, with x an image's spectrum and c its CTF."""

    products: Pixels
    """(images, 2, coefficients): the real and imaginary parts of c x."""
    ctf_squares: Pixels
    """(images, coefficients): c²."""


class Measured(NamedTuple):
    """Some images within a band."""

    terms: Terms
    power: Floats
    """(images, rings): |x|², summed over each ring; 0 for a blank or non-finite image."""
    non_finite: Mask


@dataclass(frozen=True, eq=False)
class Band:
    """Some coefficients of a binned image's half spectrum, ordered by ring and multiplicity."""

    binning: int
    side_px: int
    """The side of a binned image."""
    mask: Pixels | None
    """None leaves the images as they are, mean included."""
    index: Indices
    """(coefficients,) the place of each in the flattened half spectrum."""
    orders: Floats
    """(2, coefficients) their (kx, ky), in cycles per box."""
    rings: Rings

    @property
    def coverage(self) -> float:
        """The share of the coefficients that the mask leaves independent."""
        return 1.0 if self.mask is None else float(np.mean(self.mask**2))

    def ring_sums(self, values: Pixels) -> Floats:
        """Sum (images, coefficients) values over each ring of the whole spectrum."""
        starts, multiplicity, first_runs = self._runs
        runs = np.add.reduceat(values, starts, axis=1) * multiplicity
        return np.asarray(np.add.reduceat(runs, first_runs, axis=1))

    @cached_property
    def _runs(self) -> tuple[Indices, Floats, Indices]:
        """The start and multiplicity of each run of like coefficients, and each ring's first."""
        ring, multiplicity = self.rings.ring, self.rings.multiplicity
        _, starts = np.unique(2 * ring + multiplicity, return_index=True)
        return starts, multiplicity[starts], np.unique(ring[starts], return_index=True)[1]

    def measure(self, particles: Particles, images: Pixels) -> Measured:
        """Align and transform the particles' images, given as `shrink` returns them."""
        low, high = images.min(axis=(1, 2)), images.max(axis=(1, 2))
        non_finite = ~(np.maximum(-low, high) < 1e15)  # beyond that, the power overflows
        if (useless := non_finite | (low == high)).any():
            images = np.where(useless[:, None, None], np.float32(0), images)
        parts = self._transform(self._align(particles, images))
        ctf = self._ctfs(particles)
        if particles.ctfs is not None and particles.ctfs.premultiplied.any():
            undo = ctf / (ctf**2 + _FAINTEST_CTF_SQUARED)
            rows = particles.ctfs.premultiplied
            parts[rows] *= undo[rows, None]
            ctf[rows] *= (ctf * undo)[rows]
        power = self.ring_sums(np.einsum("ipk,ipk->ik", parts, parts))
        parts *= ctf[:, None]
        return Measured(Terms(parts, np.square(ctf, out=ctf)), power, non_finite)

    def shrink(self, images: Pixels) -> Pixels:
        """Bin raw (n, box, box) images."""
        if self.binning == 1:
            return images
        used = self.side_px * self.binning
        binned = np.empty((len(images), self.side_px, self.side_px), np.float32)
        for image, out in zip(images, binned, strict=True):
            cv2.resize(image[:used, :used], out.shape, out, interpolation=cv2.INTER_AREA)
        return binned

    def _align(self, particles: Particles, images: Pixels) -> Pixels:
        if not (particles.psi_deg.any() or particles.origin_px.any()):
            return images
        centre = particles.box_px // 2 - particles.origin_px - (self.binning - 1) / 2
        return align(images, particles.psi_deg, self.side_px // 2 - centre / self.binning)

    def _transform(self, images: Pixels) -> Pixels:
        if self.mask is not None:
            levels = images.reshape(len(images), -1) @ (self.mask / self.mask.sum()).ravel()
            images = images - levels[:, None, None]
            images *= self.mask
        flat = to_spectra(images).view(np.float32).reshape(len(images), -1)
        parts: Pixels = flat.take(np.stack([2 * self.index, 2 * self.index + 1]), axis=1)
        parts *= np.float32(1 / self.side_px)  # so that a spectrum has its image's norm
        return parts

    def _ctfs(self, particles: Particles) -> Pixels:
        if particles.ctfs is None or particles.pixel_size_angstrom is None:
            return np.ones((len(particles), len(self.index)), np.float32)
        width_angstrom = self.side_px * self.binning * particles.pixel_size_angstrom
        return particles.ctfs.turned(particles.psi_deg).at(*self.orders / width_angstrom)


@lru_cache(maxsize=4)
def low_band(box_px: int, rings: int = _RINGS) -> Band:
    """Return a box's first rings, without the mean, inside the circle that every turn fills."""
    binning = max(1, box_px // (2 * rings))
    side = box_px // binning
    edge_px = max(1.0, side / 16)
    mask = soft_disc(side, side / 2 - edge_px / 2, edge_px)
    return _band(binning, side, mask, 1, min(rings, side // 2))


@lru_cache(maxsize=2)
def whole_band(box_px: int) -> Band:
    """Return every coefficient of an untouched image."""
    return _band(1, box_px, None, 0, box_px)


def _band(binning: int, side: int, mask: Pixels | None, first: int, last: int) -> Band:
    whole = rings_of(side)
    index = np.flatnonzero((whole.ring >= first) & (whole.ring <= last))
    index = index[np.lexsort((whole.multiplicity[index], whole.ring[index]))]
    row, kx = np.divmod(index, side // 2 + 1)
    orders = np.stack([kx, np.fft.fftfreq(side, 1 / side)[row]])
    rings = Rings.of(whole.ring[index] - first, whole.multiplicity[index])
    return Band(binning, side, mask, index, orders, rings)
