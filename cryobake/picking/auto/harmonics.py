"""A Fourier–Bessel basis for particle-sized patches, in which turning a patch is a phase shift."""

from functools import cache

import numpy as np
from scipy import special

from cryobake.arrays import Indices, Pixels, Points
from cryobake.picking.peaks import cut_patches
from cryobake.picking.table import PICKERS

DIAMETER = PICKERS["auto"].px_per_diameter
RADIUS = 2 * DIAMETER // 3
"""A patch reaches past the particle, to take in its fringe."""
SIDE = 2 * RADIUS + 1
TURNS = 24
"""The number of in-plane rotations tried."""

_HIGHEST_ORDER = 8
_BAND_LIMIT = 0.9 * np.pi  # radians per pixel


@cache
def _basis() -> tuple[Pixels, Indices]:
    """Return (2 c, SIDE²) orthonormal rows, cosine then sine for each of c angular orders."""
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1].reshape(2, -1)
    radii, ring = np.unique(np.hypot(x, y) / (RADIUS + 0.5), return_inverse=True)
    rows, orders = [], []
    for order in range(_HIGHEST_ORDER + 1):
        zeros = special.jn_zeros(order, RADIUS)
        for zero in zeros[zeros < _BAND_LIMIT * RADIUS]:
            radial = np.where(radii < 1, special.jv(order, zero * radii), 0)[ring]
            wave = radial * np.exp(1j * order * np.arctan2(y, x))
            rows += [part / (np.linalg.norm(part) or 1) for part in (wave.real, wave.imag)]
            orders.append(order)
    return np.array(rows, np.float32), np.array(orders)


def orders() -> Indices:
    """Return the angular order of each pair of coefficients."""
    return _basis()[1]


def expand(patches: Pixels) -> Pixels:
    """Return the (n, 2 c) coefficients of (n, SIDE, SIDE) patches."""
    return patches.reshape(-1, SIDE * SIDE) @ _basis()[0].T


def expand_at(image: Pixels, xy: Points) -> Pixels:
    """Return the coefficients of the patches of `image` around the pixels nearest `xy`."""
    return expand(cut_patches(image, xy, SIDE, mirror=False))


def render(coefficients: Pixels) -> Pixels:
    """Return the (n, SIDE, SIDE) patches that (n, 2 c) coefficients describe."""
    return (coefficients @ _basis()[0]).reshape(-1, SIDE, SIDE)


def turn(coefficients: Pixels, steps: Indices) -> Pixels:
    """Rotate by `steps` of 360° / TURNS, from x towards y. The leading axes broadcast."""
    phases = np.exp(2j * np.pi / TURNS * np.outer(np.arange(TURNS), orders())).astype(np.complex64)
    waves = np.ascontiguousarray(coefficients, np.float32).view(np.complex64)
    return np.asarray(waves * phases[steps % TURNS]).view(np.float32)


def all_turns(templates: Pixels) -> Pixels:
    """Return (k × TURNS, 2 c): each template at every rotation."""
    return turn(templates[:, None], np.arange(TURNS)).reshape(len(templates) * TURNS, -1)


def unit(coefficients: Pixels) -> Pixels:
    """Scale each row to unit norm."""
    norm = np.linalg.norm(coefficients, axis=-1, keepdims=True)
    return np.asarray(coefficients / np.maximum(norm, 1e-12), np.float32)
