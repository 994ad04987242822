"""Contrast transfer functions, in RELION's convention.

With s the spatial frequency in 1/Å and theta its angle from +x (columns) towards +y (rows):

    d   = (U + V)/2 + (U - V)/2 cos(2 (theta - angle))
    chi = pi lambda d s² - (pi/2) Cs lambda³ s⁴ + phase_shift + asin(amplitude_contrast)
    CTF = scale sin(chi) exp(-B s² / 4)

It is positive at low frequency, so protein that is white in the images is white in a mean.
"""

from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cryobake.arrays import Floats, Indices, Mask, Pixels


@dataclass(frozen=True)
class Ctfs:
    """The CTF of each of n images. Every field has the shape (n,); `of` fills in defaults."""

    defocus_u_angstrom: Floats
    """Positive is underfocus."""
    defocus_v_angstrom: Floats
    angle_deg: Floats
    voltage_kv: Floats
    cs_mm: Floats
    amplitude_contrast: Floats
    phase_shift_deg: Floats
    b_factor: Floats
    """In Å²."""
    scale: Floats
    phase_flipped: Mask
    """The image has been multiplied by the sign of its CTF, so it follows |CTF|."""
    premultiplied: Mask
    """The image has been multiplied by its CTF, so it follows CTF²."""

    @classmethod
    def of(cls, defocus_u_angstrom: ArrayLike, **others: ArrayLike) -> Self:
        """Build from numbers or arrays. The default is 300 kV, Cs 2.7 mm and 10% contrast."""
        numbers = {
            "defocus_u_angstrom": defocus_u_angstrom,
            "defocus_v_angstrom": defocus_u_angstrom,
            "angle_deg": 0,
            "voltage_kv": 300,
            "cs_mm": 2.7,
            "amplitude_contrast": 0.1,
            "phase_shift_deg": 0,
            "b_factor": 0,
            "scale": 1,
        }
        flags = {"phase_flipped": False, "premultiplied": False}
        given = numbers | flags | others
        columns = np.broadcast_arrays(*(np.atleast_1d(value) for value in given.values()))
        typed: dict[str, NDArray[Any]] = {
            name: column.astype(bool if name in flags else float)
            for name, column in zip(given, columns, strict=True)
        }
        return cls(**typed)

    def __len__(self) -> int:
        return len(self.scale)

    def __getitem__(self, rows: Indices | Mask | slice) -> Self:
        return type(self)(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    @property
    def defocus_angstrom(self) -> Floats:
        """The mean of the two defoci."""
        return (self.defocus_u_angstrom + self.defocus_v_angstrom) / 2

    def turned(self, psi_deg: ArrayLike) -> Self:
        """Return the CTFs of the images once aligned: astigmatism turns with the particle."""
        return replace(self, angle_deg=self.angle_deg + np.asarray(psi_deg))

    def at(self, kx: ArrayLike, ky: ArrayLike) -> Pixels:
        """Evaluate at frequencies in 1/Å, which broadcast to some shape; returns (n, *shape).

        Phase-flipped images get |CTF|. Premultiplied ones get the CTF itself, not its square.
        """
        return self._evaluate(_basis(kx, ky))

    def on_grid(self, shape: tuple[int, int], pixel_size_angstrom: float) -> Pixels:
        """Evaluate as `at` does, in `rfft2`'s layout for images of (height, width)."""
        return self._evaluate(_grid_basis(shape, pixel_size_angstrom))

    def _evaluate(self, basis: Pixels) -> Pixels:
        # chi is linear in five functions of frequency, so a batch is one matrix product.
        wavelength = wavelength_angstrom(self.voltage_kv)
        astigmatism = np.pi * wavelength * (self.defocus_u_angstrom - self.defocus_v_angstrom) / 2
        angle = np.radians(2 * self.angle_deg)
        terms = [
            np.pi * wavelength * self.defocus_angstrom,
            astigmatism * np.cos(angle),
            astigmatism * np.sin(angle),
            -np.pi / 2 * self.cs_mm * 1e7 * wavelength**3,
            np.radians(self.phase_shift_deg) + np.arcsin(self.amplitude_contrast),
        ]
        flat = basis.reshape(len(terms), -1)
        ctf: Pixels = np.stack(terms, axis=1, dtype=np.float32) @ flat
        np.sin(ctf, out=ctf)
        if self.phase_flipped.any():
            np.abs(ctf, out=ctf, where=self.phase_flipped[:, None])
        if self.b_factor.any():
            ctf *= np.exp(np.outer((self.b_factor / -4).astype(np.float32), flat[0]))
        if (self.scale != 1).any():
            ctf *= self.scale.astype(np.float32)[:, None]
        return ctf.reshape(len(self), *basis.shape[1:])


def wavelength_angstrom(voltage_kv: ArrayLike) -> Floats:
    """Return the relativistic wavelength of an electron."""
    volts = np.asarray(voltage_kv, dtype=float) * 1e3
    return np.asarray(12.2643247 / np.sqrt(volts * (1 + 0.978466e-6 * volts)))


def _basis(kx: ArrayLike, ky: ArrayLike) -> Pixels:
    x, y = np.broadcast_arrays(kx, ky)
    s2 = x**2 + y**2
    return np.stack([s2, x**2 - y**2, 2 * x * y, s2**2, np.ones_like(s2)], dtype=np.float32)


@lru_cache(maxsize=2)
def _grid_basis(shape: tuple[int, int], pixel_size_angstrom: float) -> Pixels:
    return _basis(
        np.fft.rfftfreq(shape[1], pixel_size_angstrom),
        np.fft.fftfreq(shape[0], pixel_size_angstrom)[:, None],
    )
