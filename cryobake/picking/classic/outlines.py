"""Canny edges, and the circle or rectangle that outlines the particle."""

from typing import NamedTuple

import cv2
import numpy as np

from cryobake.arrays import Floats, Mask, Pixels
from cryobake.picking.classic.windows import TURNS, radii, rotations
from cryobake.picking.filters import blur

_EDGE_SIGMA_DIAMETERS = 1 / 20
_STRONG, _WEAK = 0.85, 0.65  # Canny's two thresholds, as quantiles of the gradient
_SHORTEST_DIAMETERS = 0.25
_NARROWEST_DIAMETERS = 0.25
_DIRECTIONS = 24
_FACING_STEPS = 2.0


class Edges(NamedTuple):
    """Thin edges, and the direction of the gradient everywhere."""

    mask: Mask
    inward_rad: Pixels
    """From +x towards +y. Particles are bright, so on their outline it points inwards."""


def find_edges(image: Pixels, diameter_px: float) -> Edges:
    """Run Canny's detector, and drop the edges that are too short to be part of an outline."""
    along_y, along_x = np.gradient(blur(image, _EDGE_SIGMA_DIAMETERS * diameter_px))
    weak, strong = 1000 * np.quantile(np.hypot(along_x, along_y)[::3, ::3], [_WEAK, _STRONG])
    dx, dy = (np.asarray(1000 * each, np.int16) for each in (along_x, along_y))
    edges = cv2.Canny(dx, dy, weak, strong, L2gradient=True)
    labels = np.asarray(cv2.connectedComponents(edges)[1], np.intp)
    long = np.bincount(labels.ravel()) >= _SHORTEST_DIAMETERS * diameter_px
    return Edges(long[labels] & (edges > 0), np.arctan2(along_y, along_x))


def circle(radius_px: float, side: int) -> Pixels:
    """Return a filled circle in the middle of a window."""
    return np.clip(radius_px + 0.5 - radii(side), 0, 1).astype(np.float32)


def rectangle(half_width_px: float, half_height_px: float, side: int) -> Pixels:
    """Return a filled rectangle in the middle of a window."""
    offsets = np.abs(np.arange(side) - side // 2)
    across, down = (np.clip(half + 0.5 - offsets, 0, 1) for half in (half_width_px, half_height_px))
    return np.outer(down, across).astype(np.float32)


def fit_outlines(view: Pixels, diameter_px: float) -> Floats:
    """Return a circle's radius and a rectangle's half sides, each the best outline of a view.

    The best has the greatest inward gradient along it, for the root of its length.
    """
    side = len(view)
    turned = np.array(
        [blur(each, _EDGE_SIGMA_DIAMETERS * diameter_px) for each in rotations(view[None])]
    )
    # By Gauss's theorem, the gradient through an outline is the Laplacian summed within it.
    sources = -np.array([cv2.Laplacian(each, -1) for each in turned[: TURNS // 2]])
    sizes = np.arange(_NARROWEST_DIAMETERS * diameter_px / 2, diameter_px / 2 + 0.25, 0.5)
    radius = max(sizes, key=lambda r: np.sum(sources[0] * circle(r, side)) / np.sqrt(r))
    bands = np.array([rectangle(half, side, side)[0] for half in sizes])
    fits = (bands @ sources @ bands.T).max(axis=0) / np.sqrt(sizes + sizes[:, None])
    return np.array([radius, *sizes[list(np.unravel_index(fits.argmax(), fits.shape))]])


def outline_support(weight: Pixels, inward_rad: Pixels, sizes: Floats) -> Pixels:
    """Return (2, y, x): the mean weight along the circle and the best rectangle about each pixel.

    A pixel counts only where the outline faces its way. `sizes` are those of `fit_outlines`.
    """
    radius, *halves = sizes.tolist()
    steps = inward_rad * np.float32(_DIRECTIONS / (2 * np.pi))
    fits = np.zeros((2, *weight.shape), np.float32)
    for first in range(_DIRECTIONS // 4):
        rectangles = np.zeros((2, *weight.shape), np.float32)
        for quarter, step in enumerate(range(first, _DIRECTIONS, _DIRECTIONS // 4)):
            off = np.abs(steps - (step if step <= _DIRECTIONS // 2 else step - _DIRECTIONS))
            off = np.minimum(off, _DIRECTIONS - off)
            facing = weight * np.clip(_FACING_STEPS - off, 0, 1)
            angle = 2 * np.pi * step / _DIRECTIONS
            fits[0] += _along(facing, angle, radius, radius * np.pi / _DIRECTIONS) / _DIRECTIONS
            for turn, total in enumerate(rectangles):
                away, half = halves[:: 1 if (quarter + turn) % 2 else -1]
                total += _along(facing, angle, away, half) * (half / (2 * sum(halves)))
        np.maximum(fits[1], rectangles.max(axis=0), out=fits[1])
    return fits


def _along(image: Pixels, inward_rad: float, away_px: float, half_px: float) -> Pixels:
    """Return the mean along a side that lies `away_px` from each pixel, and faces it."""
    count = max(1, round(half_px))  # samples are 2 px apart
    side = (-away_px + 1j * half_px * (2 * np.arange(count) + 1 - count) / count) * np.exp(
        1j * inward_rad
    )
    height, width = image.shape
    total = np.zeros_like(image)
    for x, y in np.rint([side.real, side.imag]).astype(int).T:
        total[max(0, -y) : height - max(0, y), max(0, -x) : width - max(0, x)] += image[
            max(0, y) : height - max(0, -y), max(0, x) : width - max(0, -x)
        ]
    return total / np.float32(count)
