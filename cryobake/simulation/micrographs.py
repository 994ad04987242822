"""How a layer of ice with things in it becomes a micrograph, in the weak-phase approximation."""

import numpy as np
from scipy import fft

from cryobake.arrays import Floats, Pixels, Spectra
from cryobake.averaging.ctf import Ctfs

_RADIANS_PER_DALTON_PER_A2 = 0.003
"""The phase shift of protein beyond that of the ice it displaces."""
_ICE_RADIANS_ANGSTROM = 0.4
"""The ice's own grain, as a white phase noise: its standard deviation times the pixel size."""
_MOTTLE_ANGSTROM = 400.0
"""The period above which the ice's thickness varies too."""
_DETECTED_FRACTION = 0.25
"""The quantum efficiency of a CCD camera."""
_CAMERA_BLUR_ANGSTROM = 16.0
"""The period at which the camera passes half of the power."""


def deposit(points_px: Floats, mass: Floats, shape: tuple[int, ...]) -> Pixels:
    """Share each point's mass among the grid nodes around it, dropping what falls outside.

    `points_px` is (n, 2) as (x, y) or (n, 3) as (x, y, z); the result is indexed [y, x] or
    [z, y, x].
    """
    grid = np.zeros(shape, dtype=np.float32)
    position = points_px[:, ::-1]
    below = np.floor(position).astype(np.int64)
    for corner in np.ndindex(*[2] * len(shape)):
        node = below + corner
        inside = np.all((node >= 0) & (node < shape), axis=1)
        share = mass * np.prod(1 - np.abs(position - node), axis=1)
        np.add.at(grid, tuple(node[inside].T), share[inside].astype(np.float32))
    return grid


def expose(
    density: Pixels,
    pixel_size_angstrom: float,
    ctfs: Ctfs,
    rng: np.random.Generator,
    *,
    dose_per_angstrom2: float = 10.0,
    blur_angstrom: float = 0.0,
) -> list[Pixels]:
    """Image one specimen once for each CTF. Matter is dark, on a background of about 1.

    `density` is the projected mass in Da/Å², to be smoothed by a Gaussian of σ `blur_angstrom`.
    An image is `camera * (illumination - 2 CTF * (specimen + ice) + shot noise)`. The ice is the
    same in every exposure, and gives each its Thon rings.
    """
    shape = density.shape
    ky = fft.fftfreq(shape[0], pixel_size_angstrom).astype(np.float32)[:, None]
    kx = fft.rfftfreq(shape[1], pixel_size_angstrom).astype(np.float32)
    s2 = kx**2 + ky**2
    phase = fft.rfft2(density) * np.exp(-2 * (np.pi * blur_angstrom) ** 2 * s2)
    phase *= _RADIANS_PER_DALTON_PER_A2
    mottle = 1 + 4 / (1 + s2 * _MOTTLE_ANGSTROM**2)
    phase += _white_spectrum(rng, shape, _ICE_RADIANS_ANGSTROM / pixel_size_angstrom) * mottle
    camera = 1 / np.sqrt(1 + s2 * _CAMERA_BLUR_ANGSTROM**2)
    illumination = _illumination(rng, shape)
    electrons = dose_per_angstrom2 * _DETECTED_FRACTION * pixel_size_angstrom**2
    images = []
    for ctf in ctfs.at(kx, ky):
        spectrum = _white_spectrum(rng, shape, electrons**-0.5) - 2 * ctf * phase
        images.append(fft.irfft2(spectrum * camera, shape) + illumination)
    return images


def _white_spectrum(rng: np.random.Generator, shape: tuple[int, ...], sigma: float) -> Spectra:
    return fft.rfft2(rng.standard_normal(shape, dtype=np.float32) * sigma)


def _illumination(rng: np.random.Generator, shape: tuple[int, ...]) -> Pixels:
    """Return a slow ramp and swell across the field, as uneven ice gives."""
    rows, columns = (
        np.polyval(rng.normal(0, 0.012, 3), np.linspace(-1, 1, side)).astype(np.float32)
        for side in shape
    )
    return 1 + rows[:, None] + columns
