"""Where not to pick: image rims, blank areas, carbon and large contaminants."""

from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from cryobake.arrays import Mask, Pixels
from cryobake.picking.auto.harmonics import DIAMETER
from cryobake.picking.filters import blur

_Value = TypeVar("_Value", np.uint8, np.float32)

_CELL = DIAMETER // 4
_DEAD = 0.25  # of the usual difference between neighbouring pixels
_LEVELS = (0.45, 0.55, 0.65, 0.75, 0.82, 0.88, 0.92, 0.95, 0.97, 0.985, 0.993, 0.997, 0.999)


def dead_areas(image: Pixels) -> Mask:
    """Mark what holds no image: padding, and the streaks left by copying an edge outwards."""
    dead = np.zeros(image.shape, dtype=bool)
    steps = [np.abs(np.diff(image, axis=axis, append=image.take([-2], axis))) for axis in (0, 1)]
    for axis, (across, along) in enumerate([steps, steps[::-1]]):
        # A row of streaks differs from the next row far less than it varies along its length.
        change, variety = (step.mean(axis=1 - axis, keepdims=True) for step in (across, along))
        ratio = change / np.maximum(variety, np.median(variety) + 1e-9)
        dead |= ratio < 2 * _DEAD * np.median(ratio)
        local = cv2.blur(across, (_CELL + 1, _CELL + 1))
        blank = local < _DEAD * np.median(local[::_CELL, ::_CELL])
        dead |= morph(blank.astype(np.uint8), cv2.MORPH_OPEN, _CELL) > 0
    return grow(dead, 1)


def thick_areas(image: Pixels, dead: Mask) -> Mask:
    """Mark dense regions that are wider than a particle and have a sharp outline.

    Uneven ice is dense in places too, but has no outline.
    """
    height, width = image.shape
    coarse = cv2.resize(image, (width // _CELL, height // _CELL), interpolation=cv2.INTER_AREA)
    coarse = np.asarray(coarse, np.float32)
    # An opening removes whatever is narrower than its disc: here, the particles.
    level = morph(blur(coarse, 0.5), cv2.MORPH_OPEN, 2)
    sharpness = morph(level - blur(level, 4), cv2.MORPH_GRADIENT, 2)
    grain = np.quantile(np.abs(coarse - blur(coarse, 2)), 0.68)
    sharp = sharpness > max(3.5 * np.median(sharpness), 1.5 * grain)
    live = cv2.resize(dead.astype(np.float32), level.shape[::-1], interpolation=cv2.INTER_AREA) == 0
    away = ~grow(~live, 1)
    thick = np.zeros(level.shape, dtype=np.uint8)
    for cut in np.quantile(level, _LEVELS) if sharp.any() else ():
        above = ((level > cut) & live).astype(np.uint8)
        count, region = cv2.connectedComponents(above)
        outline = (above > morph(above, cv2.MORPH_ERODE, 1)) & away
        length = np.bincount(region[outline], minlength=count)
        outlined = np.bincount(region[outline & sharp], minlength=count) > 0.7 * length
        thick |= outlined[region]
    return grow(cv2.resize(thick, (width, height), interpolation=cv2.INTER_NEAREST) > 0, _CELL)


def grow(mask: Mask, radius_px: int) -> Mask:
    """Widen a mask."""
    return morph(mask.astype(np.uint8), cv2.MORPH_DILATE, radius_px) > 0 if mask.any() else mask


def morph(image: NDArray[_Value], operation: int, radius: int) -> NDArray[_Value]:
    """Apply one of OpenCV's morphological operations, with a disc."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return np.asarray(cv2.morphologyEx(image, operation, disc), image.dtype)
