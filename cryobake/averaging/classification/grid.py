"""The sampling of images and class means for one band of frequencies."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from cryobake.arrays import Floats, Indices, Mask, Pixels, Spectra
from cryobake.averaging.classification.poses import Plane, Poses

MASK_EDGE = 0.1
"""The width of the mask's cosine edge, which is centred on the particle's rim."""
RADIUS = 0.5 + MASK_EDGE / 2

_OVERSAMPLING = 1.5  # bilinear interpolation is poor near the Nyquist frequency
_REMAP_ROWS = 32_000  # OpenCV addresses an image with 16-bit integers


@dataclass(frozen=True)
class Grid:
    """Two samplings of images that hold nothing beyond `cycles` per diameter.

    A *canvas* is an oversampled square, from which `sample` interpolates. A *disc* is a vector of
    the values inside the mask at the Nyquist spacing, so that the dot product of two discs is that
    of the images. Whitened noise has unit variance along any unit disc within the band.
    """

    cycles: float
    max_shift: float
    """How far a particle may lie from the centre of its canvas."""

    @property
    def spacing(self) -> float:
        """The distance between the points of a disc."""
        return 0.5 / self.cycles

    @cached_property
    def side(self) -> int:
        """The side of the square in which discs are Fourier transformed."""
        return 2 * int(np.ceil(1.2 * RADIUS / self.spacing))

    @cached_property
    def axis(self) -> Floats:
        """Where the rows and the columns of a canvas lie."""
        step = self.spacing / _OVERSAMPLING
        reach = int(np.ceil((RADIUS + self.max_shift) / step)) + 1
        return np.arange(-reach, reach + 1, dtype=float) * step

    @cached_property
    def _square(self) -> Plane:
        axis = (np.arange(self.side) - self.side // 2) * self.spacing
        return np.asarray(axis + 1j * axis[:, None])

    @cached_property
    def _inside(self) -> Mask:
        return np.abs(self._square) < RADIUS

    @cached_property
    def points(self) -> Plane:
        """(points,): where a disc's values lie."""
        return self._square[self._inside]

    @cached_property
    def mask(self) -> Pixels:
        """(points,): 1 inside the particle, falling to 0 across its rim."""
        across = np.clip((RADIUS - np.abs(self.points)) / MASK_EDGE, 0, 1)
        return np.asarray(np.sin(across * np.pi / 2) ** 2, dtype=np.float32)

    @cached_property
    def frequencies(self) -> Plane:
        """(side, side // 2 + 1): kx + i ky of each coefficient of `transform`."""
        ky = np.fft.fftfreq(self.side, self.spacing)
        return np.asarray(np.fft.rfftfreq(self.side, self.spacing) + 1j * ky[:, None])

    @property
    def ring_width(self) -> float:
        """The distance between rings, in cycles per diameter."""
        return 1 / (self.side * self.spacing)

    @cached_property
    def rings(self) -> Indices:
        """(side, side // 2 + 1): each coefficient's ring. The last one takes in the corners."""
        rings = np.rint(np.abs(self.frequencies) / self.ring_width).astype(np.int64)
        return np.minimum(rings, self.side // 2)

    @cached_property
    def _ring_members(self) -> Pixels:
        repeats = np.where(self.frequencies.real > 0, 2, 1) * (abs(self.frequencies) < self.cycles)
        members = self.rings[..., None] == np.arange(self.side // 2 + 1)
        return np.asarray(members * repeats[..., None], np.float32).reshape(self.rings.size, -1)

    def ring_sums(self, values: NDArray[np.floating]) -> Pixels:
        """Sum (n, side, side // 2 + 1) values over each ring of the full plane, within the band."""
        flat = values.reshape(len(values), self.rings.size).astype(np.float32)
        return np.asarray(flat @ self._ring_members)

    @cached_property
    def freedom(self) -> Pixels:
        """(rings,): the power that white noise leaves in each ring of a disc."""
        return np.asarray(self._ring_members.sum(axis=0) * (len(self.points) / self.side**2))

    def squares(self, discs: Pixels) -> Pixels:
        """Lay (n, points) discs out as (n, side, side) images."""
        squares = np.zeros((len(discs), self.side, self.side), dtype=np.float32)
        squares[:, self._inside] = discs
        return squares

    def transform(self, discs: Pixels) -> Spectra:
        """Return the orthonormal half spectra of discs, with phases about their centre."""
        centred = np.fft.ifftshift(self.squares(discs), axes=(1, 2))
        return np.fft.rfft2(centred, norm="ortho").astype(np.complex64, copy=False)

    def discs(self, spectra: NDArray[np.complexfloating]) -> Pixels:
        """Undo `transform`."""
        centred = np.fft.irfft2(spectra.astype(np.complex64, copy=False), norm="ortho")
        return np.fft.fftshift(centred, axes=(1, 2))[:, self._inside].astype(np.float32, copy=False)

    def canvases(self, spectra: Spectra, period: float) -> Pixels:
        """Draw images from their half spectra, leaving zeros outside their own box.

        `spectra` is (n, rows, columns) in FFT order, orthonormal, with phases about the centre of
        a box `period` diameters wide. The transform is done as two matrix products, since the
        canvas need not divide that box.
        """
        axis, step = self.axis, self.spacing / _OVERSAMPLING
        drawn = np.abs(axis) < min(period / 2, axis[-1] - step / 2)
        count, rows, columns = spectra.shape

        def waves(cycles: NDArray[np.floating]) -> Spectra:
            # Dividing by sinc² makes up for the blur that bilinear sampling will bring.
            phases = np.exp(2j * np.pi * np.outer(axis, cycles)) / np.sinc(cycles * step) ** 2
            return np.asarray(phases * drawn[:, None], dtype=np.complex64)

        down = waves(np.fft.fftfreq(rows, period / rows)) * np.float32(self.spacing / period)
        across = waves(np.arange(columns) / period).conj()
        across[:, 1:] *= 2
        pairs = (down @ spectra).view(np.float32).reshape(-1, 2 * columns)
        return (pairs @ across.view(np.float32).T).reshape(count, len(axis), len(axis))

    def sample(
        self, canvases: Pixels, poses: Poses, points: Plane, rows: Indices | None = None
    ) -> Pixels:
        """Return (poses, points) values of the canvases, or of `canvases[rows]`, once aligned."""
        count, side, _ = canvases.shape
        rows = np.arange(count) if rows is None else rows
        if count * side > _REMAP_ROWS or len(rows) > _REMAP_ROWS:
            size = _REMAP_ROWS // side
            parts = (slice(start, start + size) for start in range(0, len(rows), size))
            return np.concatenate([self.sample(canvases[rows[p]], poses[p], points) for p in parts])
        scale = _OVERSAMPLING / self.spacing
        turn, centre = poses.turn * scale, poses.centre * scale + (1 + 1j) * (side // 2)
        basis = np.array([points.real, points.imag, np.ones(len(points))], dtype=np.float32)
        x = np.array([turn.real, -turn.imag, centre.real], dtype=np.float32).T @ basis
        y = np.array([turn.imag, turn.real, centre.imag], dtype=np.float32).T @ basis
        # The canvases are stacked into one tall image, so that one call serves them all.
        np.clip(y, 0, side - 1, out=y)
        y += (rows * side).astype(np.float32)[:, None]
        return np.asarray(cv2.remap(canvases.reshape(-1, side), x, y, cv2.INTER_LINEAR))
