"""Class references: Wiener-filtered weighted means of whitened, aligned images."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cryobake.arrays import Indices, Pixels, Spectra
from cryobake.averaging.classification.grid import Grid

_TINY = np.float32(1e-12)


@dataclass(frozen=True)
class Sums:
    """All that the means need to know of some images, by class."""

    images: Pixels
    """(classes, points): Σ w image."""
    transfer: Pixels
    """(classes, rings): Σ w CTF²."""
    noise: Pixels
    """(classes, rings): Σ w² CTF²."""

    @classmethod
    def of(
        cls, discs: Pixels, transfer: Pixels, labels: Indices, weights: Pixels, classes: int
    ) -> Sums:
        """Add up aligned discs, each with its (rings,) CTF², its class and its weight."""
        members = np.zeros((classes, len(discs)), dtype=np.float32)
        members[labels, np.arange(len(discs))] = weights
        return cls(members @ discs, members @ transfer, members**2 @ transfer)

    def __add__(self, other: Sums) -> Sums:
        return Sums(
            self.images + other.images, self.transfer + other.transfer, self.noise + other.noise
        )


@dataclass(frozen=True)
class References:
    """What images are compared with."""

    grid: Grid
    discs: Pixels
    """(classes, points), masked."""

    @classmethod
    def from_sums(cls, grid: Grid, sums: Sums) -> References:
        """Return each class's posterior mean, under a signal spectrum that all classes share.

        With t = Σ w CTF² and s the signal's power in a ring, the mean Σ w image / t has the noise
        power n = Σ w² CTF² / t², and is multiplied by s / (s + n).
        """
        spectra = grid.transform(sums.images)
        power = grid.ring_sums(np.abs(spectra) ** 2).sum(axis=0) / np.maximum(grid.freedom, 1e-3)
        noise = sums.noise.sum(axis=0)
        # A floor keeps the references alive while the images are still unaligned.
        signal = np.maximum(power - noise, 0.05 * noise) / ((sums.transfer**2).sum(axis=0) + _TINY)
        gain = signal * sums.transfer / (signal * sums.transfer**2 + sums.noise + _TINY)
        return cls(grid, grid.discs(spectra * gain[:, grid.rings]) * grid.mask)

    def __len__(self) -> int:
        return len(self.discs)

    def band(self, low: float, high: float) -> References:
        """Keep the frequencies from `low` to `high` cycles per diameter, with soft edges."""
        frequency = np.abs(self.grid.frequencies)
        gain = np.clip(high - frequency + 0.5, 0, 1)
        if low:
            gain *= np.clip(frequency - low + 0.5, 0, 1)
        return References(self.grid, self.grid.discs(self.spectra * gain))

    @cached_property
    def spectra(self) -> Spectra:
        """(classes, side, side // 2 + 1): the references' half spectra."""
        return self.grid.transform(self.discs)

    @cached_property
    def power(self) -> Pixels:
        """(classes, rings): each reference's energy by ring."""
        return self.grid.ring_sums(np.abs(self.spectra) ** 2)

    @cached_property
    def tangents(self) -> Pixels:
        """(classes, 4, points): each reference, then its derivatives by angle, x and y."""
        grid = self.grid
        frequencies = grid.frequencies * (np.abs(grid.frequencies) < grid.cycles)
        by_x = grid.discs(self.spectra * (2j * np.pi * frequencies.real))
        by_y = grid.discs(self.spectra * (2j * np.pi * frequencies.imag))
        by_angle = grid.points.real * by_y - grid.points.imag * by_x
        return np.stack([self.discs, by_angle, by_x, by_y], axis=1, dtype=np.float32)

    @cached_property
    def curvature(self) -> Pixels:
        """(classes, 3, 3): the Gram matrices of the derivatives."""
        return self.tangents[:, 1:] @ self.tangents[:, 1:].transpose(0, 2, 1)
