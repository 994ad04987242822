"""Fourier transforms of square images, and sums over rings of equal frequency."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cryobake.arrays import Floats, Indices, Pixels, Spectra


def to_spectra(images: Pixels) -> Spectra:
    """Return `rfft2` of (n, box, box) images, as (n, box, box // 2 + 1).

    OpenCV's transform is several times faster than numpy's, and spares importing scipy.
    """
    count, box, _ = images.shape
    spectra = np.empty((count, box, box // 2 + 1), np.complex64)
    parts = spectra.view(np.float32)
    # OpenCV's packed rows are rfft2's, but for the columns of kx = 0 and Nyquist.
    for image, out in zip(np.asarray(images, np.float32), parts[:, :, 1 : box + 1], strict=True):
        cv2.dft(image, out)
    spectra[:, :, 0] = _unpacked(parts[:, :, 1])
    if box % 2 == 0:
        spectra[:, :, -1] = _unpacked(parts[:, :, box])
    return spectra


def _unpacked(packed: Pixels) -> Spectra:
    """Expand (n, box) spectra of real sequences from (re 0, re 1, im 1, re 2, ...)."""
    count, box = packed.shape
    spectra = np.zeros((count, box), np.complex64)
    parts = spectra.view(np.float32)
    parts[:, 0], parts[:, 2 : box + 1] = packed[:, 0], packed[:, 1:]
    spectra[:, box // 2 + 1 :] = spectra[:, (box - 1) // 2 : 0 : -1].conj()
    return spectra


def to_images(spectra: NDArray[np.complexfloating[Any, Any]]) -> Pixels:
    """Undo `to_spectra`, for (..., box, box // 2 + 1)."""
    box = spectra.shape[-2]
    return np.fft.irfft2(spectra, s=(box, box)).astype(np.float32, copy=False)


def power(spectra: NDArray[np.complexfloating[Any, Any]]) -> NDArray[Any]:
    """Return |spectra|²."""
    return np.asarray(spectra.real**2 + spectra.imag**2)


@dataclass(frozen=True)
class Rings:
    """Fourier coefficients grouped by their distance from the origin, rounded to whole pixels."""

    ring: Indices
    """(coefficients,) the ring of each."""
    multiplicity: Floats
    """(coefficients,) 2 where a coefficient also stands for its conjugate, else 1."""
    sizes: Floats
    """(rings,) how many coefficients of the whole spectrum each ring has."""

    @classmethod
    def of(cls, ring: Indices, multiplicity: Floats) -> "Rings":
        """Group coefficients by the given ring numbers."""
        return cls(ring, multiplicity, np.bincount(ring, multiplicity).astype(float))

    def total(self, values: NDArray[Any]) -> Floats:
        """Sum real (coefficients,) values over each ring of the whole spectrum."""
        return np.asarray(np.bincount(self.ring, values * self.multiplicity), dtype=float)

    def mean(self, values: NDArray[Any]) -> Floats:
        """Average real (coefficients,) values over each ring."""
        return np.asarray(self.total(values) / np.maximum(self.sizes, 1))


@lru_cache(maxsize=8)
def rings_of(box_px: int) -> Rings:
    """Return the rings of a flattened `to_spectra` result, out to its corners."""
    kx, ky = np.meshgrid(np.arange(box_px // 2 + 1), np.fft.fftfreq(box_px, 1 / box_px))
    multiplicity = np.where((kx == 0) | (2 * kx == box_px), 1.0, 2.0)
    return Rings.of(np.rint(np.hypot(kx, ky)).astype(np.int64).ravel(), multiplicity.ravel())


def low_pass(images: Pixels, cutoff_per_px: float) -> Pixels:
    """Filter (n, box, box) images, to half their amplitude at the cutoff, with a soft edge."""
    box = images.shape[-1]
    frequency = rings_of(box).ring.reshape(box, -1) / box
    gain = 1 / (1 + (frequency / cutoff_per_px) ** 8)
    return to_images(to_spectra(images) * gain.astype(np.float32))


def radii_px(box_px: int) -> Floats:
    """Return each pixel's distance from the centre (box // 2, box // 2)."""
    offsets = np.arange(box_px, dtype=float) - box_px // 2
    return np.asarray(np.hypot(offsets, offsets[:, None]))


def soft_disc(box_px: int, radius_px: float, edge_px: float) -> Pixels:
    """Return a mask that is 1 within the radius and falls to 0 along a cosine over the edge."""
    outside = np.clip((radii_px(box_px) - radius_px) / edge_px, 0, 1)
    return np.asarray((1 + np.cos(np.pi * outside)) / 2, dtype=np.float32)
