"""A made-up particle, junk shapes, and projections of any map."""

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.special

from cryobake.arrays import Floats, Pixels
from cryobake.averaging.fourier import radii_px, to_images
from cryobake.averaging.orientations import euler_matrices

PARTICLE_DIAMETER = 0.62
"""The phantom's longest extent, as a fraction of its box."""

# (x, y, z, radius) in boxes: a body with a cleft, a head, a stalk and two arms.
_LOBES = [
    (0.00, -0.03, 0.00, 0.165),
    (0.10, -0.08, 0.06, 0.120),
    (-0.11, -0.07, -0.05, 0.110),
    (0.01, 0.15, 0.05, 0.090),
    (0.03, 0.24, 0.09, 0.055),
    (0.17, 0.04, -0.08, 0.065),
    (0.24, 0.10, -0.11, 0.042),
    (-0.18, 0.06, 0.07, 0.060),
    (-0.20, 0.14, 0.13, 0.045),
    (-0.04, -0.19, 0.13, 0.065),
    (0.03, -0.10, -0.19, 0.070),
]
# A round body with three protuberances, like a large ribosomal subunit: its views look alike.
_GLOBULAR_LOBES = [
    (0.00, 0.00, 0.00, 0.25),
    (0.06, -0.12, -0.10, 0.14),
    (0.00, 0.24, 0.04, 0.07),
    (-0.23, 0.12, 0.06, 0.06),
    (0.24, 0.14, -0.05, 0.05),
    (0.29, 0.19, -0.07, 0.03),
]
_GRAIN = 0.35
"""The density's standard deviation inside the particle, against its mean."""


def solid_particle(box_px: int, seed: int = 0) -> Pixels:
    """Return a solid, grainy particle with no symmetry, as a (z, y, x) map of density about 1.

    The seed changes the grain, not the shape.
    """
    return _fill(_LOBES, box_px, seed)


def globular_particle(box_px: int, seed: int = 0) -> Pixels:
    """Return a rounder `solid_particle`, which other views and junk resemble more."""
    return _fill(_GLOBULAR_LOBES, box_px, seed)


def _fill(lobes: list[tuple[float, float, float, float]], box_px: int, seed: int) -> Pixels:
    axis = ((np.arange(box_px) - box_px // 2) / box_px).astype(np.float32)
    depth = np.full((box_px,) * 3, -1, np.float32)
    for x, y, z, radius in lobes:
        squares = (axis - x) ** 2 + ((axis - y) ** 2)[:, None] + ((axis - z) ** 2)[:, None, None]
        np.maximum(depth, radius - np.sqrt(squares), out=depth)
    white = np.random.default_rng(seed).standard_normal(depth.shape, dtype=np.float32)
    grain = scipy.ndimage.gaussian_filter(white, 1.2)
    density = scipy.special.expit(2 * box_px * depth) * (1 + _GRAIN * grain / grain.std())
    return np.asarray(density, dtype=np.float32)


def project(volume: Pixels, angles_deg: Floats) -> Pixels:
    """Project a cubic (z, y, x) map along (n, 3) RELION angles (rot, tilt, psi).

    Returns (n, box, box) line integrals in voxels, as central slices of the padded spectrum.
    """
    box = len(volume)
    offsets = np.arange(box) - box // 2
    taper = np.sinc(offsets / (2 * box)).astype(np.float32) ** 2  # what trilinear sampling costs
    padded = np.zeros((2 * box,) * 3, np.float32)
    padded[np.ix_(offsets, offsets, offsets)] = (
        volume / taper / taper[:, None] / taper[:, None, None]
    )
    spectrum = scipy.fft.fftn(padded, overwrite_x=True)
    kx, ky = np.meshgrid(np.arange(box // 2 + 1), np.fft.fftfreq(box, 1 / box))
    inside = np.hypot(kx, ky) <= box / 2
    plane = 2 * np.stack([kx[inside], ky[inside]])
    slices = np.zeros((len(angles_deg), *kx.shape), np.complex64)
    for matrix, out in zip(euler_matrices(angles_deg), slices, strict=True):
        zyx = (matrix[:2].T @ plane)[::-1]
        out[inside] = scipy.ndimage.map_coordinates(spectrum, zyx, order=1, mode="grid-wrap")
    return np.fft.fftshift(to_images(slices), axes=(1, 2))


def sphere(box_px: int, rng: np.random.Generator) -> Pixels:
    """Project a ball of about the particle's size."""
    radius_px = rng.uniform(0.15, 0.35) * box_px
    return _chord(radius_px, radii_px(box_px))


def cylinder(box_px: int, rng: np.random.Generator) -> Pixels:
    """Project a rod that crosses the box at a random angle."""
    return _chord(rng.uniform(0.06, 0.15) * box_px, _distance_from_line(box_px, rng))


def plane(box_px: int, rng: np.random.Generator) -> Pixels:
    """Project a sheet that ends in the box, as the edge of a carbon film does."""
    return np.asarray(scipy.special.expit(_distance_from_line(box_px, rng)), dtype=np.float32)


def _chord(radius_px: float, distance_px: Floats) -> Pixels:
    return np.asarray(2 * np.sqrt(np.maximum(radius_px**2 - distance_px**2, 0)), dtype=np.float32)


def _distance_from_line(box_px: int, rng: np.random.Generator) -> Floats:
    """Return each pixel's signed distance from a random line near the centre."""
    angle, offset = rng.uniform(0, 2 * np.pi), rng.uniform(-0.1, 0.1) * box_px
    axis = np.arange(box_px) - box_px // 2
    return np.asarray(axis * np.cos(angle) + axis[:, None] * np.sin(angle) - offset)
