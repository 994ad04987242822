"""Turns raw particle images into what matching needs: white noise and a common scale."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cryobake.arrays import Floats, Pixels, Spectra
from cryobake.averaging.classification.grid import Grid
from cryobake.averaging.particles import Particles

_QUIETEST = 1e-4  # a ring with less of the strongest ring's power was filtered away, not quiet
_LOUDEST = 1.3  # an image with more than this multiple of the usual contrast is turned down
_MEASURED = 1000
_PIXELS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Images:
    """Whitened images, each multiplied by its CTF, ready to be compared with references."""

    canvases: Pixels
    """(n, side, side)."""
    transfer: Pixels
    """(n, rings): each image's CTF² by ring, relative to the stack's mean. A blank image has 0."""

    def __len__(self) -> int:
        return len(self.canvases)

    def __getitem__(self, rows: Any) -> Images:
        return Images(self.canvases[rows], self.transfer[rows])


@dataclass(frozen=True)
class Band:
    """The part of a box's spectrum that a grid uses, which is that of a smaller box."""

    grid: Grid
    box_px: int
    diameter_px: float

    @property
    def period(self) -> float:
        """The box's side in diameters."""
        return self.box_px / self.diameter_px

    @property
    def side(self) -> int:
        """The side of the smaller box. It is odd, so that no Nyquist term needs care."""
        return 2 * min(int(self.grid.cycles * self.period), (self.box_px - 1) // 2) + 1

    @cached_property
    def frequency(self) -> Floats:
        """(side, side // 2 + 1): each coefficient's frequency in cycles per diameter."""
        spacing = self.period / self.side
        ky, kx = np.fft.fftfreq(self.side, spacing), np.fft.rfftfreq(self.side, spacing)
        return np.asarray(np.hypot(ky[:, None], kx))

    @cached_property
    def ring_means(self) -> Pixels:
        """(coefficients, rings): the matrix that averages around each ring of the grid."""
        centres = np.arange(self.grid.side // 2 + 1) * self.grid.ring_width
        frequency = self.frequency.reshape(-1, 1)
        width = max(self.grid.ring_width, 1 / self.period)
        near = np.maximum(1 - np.abs(frequency - np.minimum(centres, frequency.max())) / width, 0)
        return np.asarray(near / near.sum(axis=0), dtype=np.float32)

    def spectra(self, pixels: Pixels, zoom: float = 1) -> Spectra:
        """Transform square images whose pixels are `zoom` times the box's, about their centre.

        Edges are faded, lest a ramp leak into every frequency. Two matrix products give these few
        coefficients sooner than an FFT gives them all.
        """
        count, size, _ = pixels.shape
        position = (np.arange(size) - size // 2) * zoom / self.box_px
        orders = np.rint(np.fft.fftfreq(self.side) * self.side)
        fade = np.sin(np.pi / 2 * np.clip((0.5 - np.abs(position)) / 0.05, 0, 1)) ** 2
        waves = np.exp(-2j * np.pi * np.outer(position, orders)) * fade[:, None]
        waves *= (2 * np.abs(orders) * zoom < self.box_px) * zoom / np.sqrt(self.box_px)
        down = waves.astype(np.complex64)
        across = np.ascontiguousarray(down[:, : self.side // 2 + 1]).view(np.float32)
        rows = (pixels.reshape(-1, size) @ across).view(np.complex64)
        return np.asarray(down.T @ rows.reshape(count, size, -1))

    def read(self, particles: Particles) -> Spectra:
        """Return the spectra of particles, less their means. An image not finite becomes blank."""
        pixels = particles.load()
        with np.errstate(invalid="ignore", over="ignore"):
            pixels -= pixels[:, :1, :1].copy()  # makes a constant image exactly 0
            mean = pixels.mean(axis=(1, 2), keepdims=True)
            pixels -= mean
        pixels[~np.isfinite(mean[:, 0, 0])] = 0
        return self.spectra(pixels)

    def ctfs(self, particles: Particles) -> Pixels | None:
        """Return the particles' CTFs at the band's frequencies, if they have any."""
        if particles.ctfs is None or particles.pixel_size_angstrom is None:
            return None
        pixel_size_angstrom = particles.pixel_size_angstrom * self.box_px / self.side
        return particles.ctfs.on_grid((self.side, self.side), pixel_size_angstrom)

    def batches(self, count: int) -> list[slice]:
        """Cut `count` images into pieces small enough to hold at their full size."""
        size = int(np.clip(_PIXELS_AT_ONCE // self.box_px**2, 1, 256))
        return [slice(start, start + size) for start in range(0, count, size)]


@dataclass(frozen=True)
class Conditioner:
    """Whitens one stack's images within a band, and applies their CTFs.

    CTFs are divided by their root mean square over the stack, ring by ring. References then look
    like a typical image with its phases flipped, and their means need almost no deconvolution.
    """

    band: Band
    noise: Pixels
    """(side, side // 2 + 1): the root mean square of each coefficient's ring."""
    typical_ctf: Pixels
    """(side, side // 2 + 1)."""
    passband: tuple[float, float] = (0, np.inf)
    """Frequencies outside it are removed, as are those beyond the grid's."""

    @classmethod
    def fit(cls, grid: Grid, particles: Particles, diameter_px: float) -> Conditioner:
        """Measure an evenly spread sample of the particles."""
        band = Band(grid, particles.box_px, diameter_px)
        sample = particles[:: -(-len(particles) // _MEASURED)]
        radius = band.frequency * band.period
        rings = np.rint(radius).astype(int).ravel()

        def smoothed(values: Floats | Pixels, floor: float) -> Pixels:
            means = np.bincount(rings, values.ravel()) / np.bincount(rings)
            means = np.maximum(means, max(floor * means.max(), 1e-60))
            return np.sqrt(np.interp(radius, np.arange(len(means)), means)).astype(np.float32)

        spectra = np.concatenate([band.read(sample[rows]) for rows in band.batches(len(sample))])
        power = np.abs(spectra).astype(np.float64) ** 2
        total = power.sum(axis=(1, 2))
        usual = (total > 0) & (total <= 4 * np.median(total[total > 0])) if total.any() else ...
        mean_power = power[usual].mean(axis=0)
        mean_power[0, 0] = mean_power[1, 0]
        ctfs = band.ctfs(sample)
        transfer = np.ones_like(radius) if ctfs is None else (ctfs**2).mean(axis=0)
        return cls(band, smoothed(mean_power, _QUIETEST), smoothed(transfer, 1e-3))

    @cached_property
    def whitening(self) -> Pixels:
        """(side, side // 2 + 1): the gain that gives every ring within the band unit power."""
        frequency, (low, high) = self.band.frequency, self.passband
        passed = (frequency > low) & (frequency < min(high, self.band.grid.cycles))
        return np.asarray(passed / self.noise)

    def images(self, particles: Particles) -> Images:
        """Read and prepare particles, a few at a time."""
        grid, count = self.band.grid, len(particles)
        images = Images(
            np.empty((count, len(grid.axis), len(grid.axis)), np.float32),
            np.empty((count, grid.side // 2 + 1), np.float32),
        )
        for rows in self.band.batches(count):
            images.canvases[rows], images.transfer[rows] = self._prepare(particles[rows])
        return images

    def _prepare(self, particles: Particles) -> tuple[Pixels, Pixels]:
        band = self.band
        white = band.read(particles) * self.whitening
        power = np.square(np.abs(white), dtype=float).sum((1, 2)) / np.count_nonzero(self.whitening)
        white *= (_LOUDEST / np.maximum(np.sqrt(power), _LOUDEST)).astype(np.float32)[:, None, None]
        transfer = np.ones((len(white), band.grid.side // 2 + 1), dtype=np.float32)
        if particles.ctfs is not None and (ctfs := band.ctfs(particles)) is not None:
            relative = ctfs / self.typical_ctf
            np.multiply(
                white, relative, out=white, where=~particles.ctfs.premultiplied[:, None, None]
            )
            transfer = (relative**2).reshape(len(white), -1) @ band.ring_means
        return band.grid.canvases(white, band.period), transfer * (power > 0)[:, None]
