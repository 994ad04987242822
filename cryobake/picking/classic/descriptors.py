"""Sixteen features of a window, none of which depends on how the particle is turned."""

import cv2
import numpy as np

from cryobake.arrays import Floats, Pixels, Points
from cryobake.picking.classic.windows import disc, radii
from cryobake.picking.filters import blur
from cryobake.picking.peaks import cut_patches

_GREY_LEVELS = 8
_NEIGHBOUR_PX = 2


def describe(image: Pixels, xy: Points, side: int) -> Floats:
    """Return (n, 16): four statistics of the grey values, four of texture and eight of shape."""
    windows = cut_patches(image, xy, side)
    # Van Heel's variance image: matter shows as a patch of high local variance.
    variance = blur(image * image, side / 16)
    shapes = [_shape(each) for each in cut_patches(variance / np.median(variance + 1e-9), xy, side)]
    return np.column_stack([_statistics(windows), _texture(windows), np.reshape(shapes, (-1, 8))])


def _statistics(windows: Pixels) -> Floats:
    """Return the mean, standard deviation, skewness and kurtosis."""
    pixels = windows[:, radii(windows.shape[-1]) < 0.4 * windows.shape[-1]].astype(np.float64)
    mean, sd = pixels.mean(axis=1), pixels.std(axis=1) + 1e-6
    z = (pixels - mean[:, None]) / sd[:, None]
    return np.column_stack([mean, sd, np.mean(z * z * z, axis=1), np.mean((z * z) ** 2, axis=1)])


def _texture(windows: Pixels) -> Floats:
    """Return the contrast, homogeneity, energy and entropy of the grey-level co-occurrences."""
    levels = np.clip(windows + _GREY_LEVELS / 2, 0, _GREY_LEVELS - 1).astype(np.intp)
    inside = disc(windows.shape[-1])[_NEIGHBOUR_PX:]
    pairs = [
        (each[:, _NEIGHBOUR_PX:] * _GREY_LEVELS + each[:, :-_NEIGHBOUR_PX])[:, inside]
        for each in (levels, levels.mT)
    ]
    cells = np.hstack(pairs) + _GREY_LEVELS**2 * np.arange(len(windows))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(windows) * _GREY_LEVELS**2)
    share = counts.reshape(-1, _GREY_LEVELS**2) / cells.shape[1]
    gap = np.subtract(*np.divmod(np.arange(_GREY_LEVELS**2), _GREY_LEVELS)) ** 2
    entropy = -np.sum(share * np.log(share + 1e-12), axis=1)
    return np.column_stack([share @ gap, share @ (1 / (1 + gap)), (share**2).sum(axis=1), entropy])


def _shape(variance: Pixels) -> list[float]:
    """Measure the largest object in a window of the variance image, where the background is 1."""
    side = len(variance)
    inside = disc(side)
    cut = (1 + variance[inside].mean()) / 2
    found = ((variance > cut) & inside).astype(np.uint8)
    contours = cv2.findContours(found, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours:
        return [0.0] * 8
    outline = max(contours, key=cv2.contourArea)
    area, perimeter = cv2.contourArea(outline) + 1, cv2.arcLength(outline, True) + 1
    centre, sides, _ = cv2.minAreaRect(outline)
    width, length = (each + 1 for each in sorted(sides))
    return [
        np.sqrt(area),
        perimeter,
        length,
        width,
        area / perimeter**2,
        area / (width * length),
        area / (cv2.contourArea(cv2.convexHull(outline)) + 1),
        float(np.hypot(centre[0] - side // 2, centre[1] - side // 2)),
    ]
