"""A first guess at the particle: blob or ring, dark or bright.

Noise is as likely to go up as down, and particles all go one way. So the response of a filter that
suits them is skewed, in their direction.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from cryobake.arrays import Floats, Pixels, Points
from cryobake.picking.field import Field
from cryobake.picking.filters import flatten, whiten, z_scores
from cryobake.picking.peaks import cut_patches

_DISC_RADII = (0.35, 0.6, 0.9)  # as fractions of the particle's radius
_RING_RADII = (0.55, 0.8)
_RING_WIDTH = 0.15
_LARGEST_SIDE_DIAMETERS = 24  # the middle of a larger field is evidence enough


def seed_shapes(diameter_px: int, reach_px: int) -> Pixels:
    """Return (shapes, side, side) discs and rings of unit norm, with side = 2 `reach_px` + 1."""
    offsets = np.arange(-reach_px, reach_px + 1)
    radius = np.hypot(offsets[:, None], offsets) / (diameter_px / 2)
    discs = [np.clip((edge - radius) * diameter_px / 2 + 0.5, 0, 1) for edge in _DISC_RADII]
    rings = [np.exp(-0.5 * ((radius - middle) / _RING_WIDTH) ** 2) for middle in _RING_RADII]
    return np.array([shape / np.linalg.norm(shape) for shape in discs + rings], np.float32)


def skewness(values: Pixels) -> float:
    """Return the third standard moment, clipped so that a few contaminants cannot decide it."""
    clipped = np.clip(values, -5, 5)
    centred = clipped - clipped.mean()
    square = centred * centred
    return float(np.mean(square * centred) / (square.mean() ** 1.5 + 1e-12))


def particle_sign(fields: Sequence[Field], examples: Sequence[Points]) -> int:
    """Return +1 if particles are bright and −1 if they are dark, or if nothing tells."""
    marked = [(field, xy) for field, xy in zip(fields, examples, strict=True) if len(xy)]
    if marked:
        evidence = sum((_response_at(field, xy) for field, xy in marked), np.zeros(1))
        return 1 if evidence.max() > -evidence.min() else -1
    skews = np.array([_skews(field) for field in fields])
    cells = sum(_middle(field).size / field.diameter_px**2 for field in fields)
    chance = 3 / np.sqrt(cells)
    mean = skews.mean(axis=0)
    return 1 if mean.max() > max(-mean.min(), chance) else -1


def _middle(field: Field) -> Pixels:
    return field.middle(_LARGEST_SIDE_DIAMETERS * field.diameter_px).pixels


def _level(image: Pixels, diameter_px: int) -> Pixels:
    """Subtract a running median. A running mean would ring contaminants with the other sign."""
    height, width = image.shape
    cells = (2 * width // diameter_px, 2 * height // diameter_px)
    coarse = cv2.medianBlur(cv2.resize(image, cells, interpolation=cv2.INTER_AREA), 5)
    return np.clip(z_scores(image - cv2.resize(coarse, (width, height)).astype(np.float32)), -5, 5)


def _skews(field: Field) -> list[float]:
    white = whiten(_level(_middle(field), field.diameter_px))
    return [
        skewness(z_scores(np.asarray(cv2.filter2D(white, -1, shape), np.float32)))
        for shape in seed_shapes(field.diameter_px, 3 * field.diameter_px // 4)
    ]


def _response_at(field: Field, xy: Points) -> Floats:
    """Return each seed shape's summed response at the examples."""
    shapes = seed_shapes(field.diameter_px, 3 * field.diameter_px // 4)
    patches = cut_patches(flatten(field.pixels, field.diameter_px), xy, shapes.shape[-1])
    return np.asarray(np.tensordot(shapes, patches.sum(axis=0), 2), np.float64)
