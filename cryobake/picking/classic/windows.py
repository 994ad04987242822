"""Windows: the square pieces of a field that templates are made from and compared with.

A window's side is odd, so the particle is centred on a pixel. Only the inscribed disc counts.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cryobake.arrays import Floats, Indices, Mask, Pixels, Points
from cryobake.picking.peaks import cut_patches

TURNS = 36
"""Steps of 10° move the rim of a 24 px particle by 2 px, so no turn is over 1 px out."""
_WINDOW_DIAMETERS = 1.2
"""A little more than the particle, to take in its dark fringe."""
_FIT_WINDOWS = 512


class Fit(NamedTuple):
    """The template and the place that suit each of some positions best."""

    template: Indices
    xy: Points
    correlation: Floats


def window_side(diameter_px: float) -> int:
    """Return the side of the window for a particle."""
    return 2 * round(_WINDOW_DIAMETERS * diameter_px / 2) + 1


def radii(side: int) -> Floats:
    """Return each pixel's distance from the centre of a window."""
    y, x = np.indices((side, side)) - side // 2
    return np.asarray(np.hypot(x, y))


def disc(side: int) -> Mask:
    """Return the part of a window that counts."""
    return radii(side) <= side / 2


def normalised(windows: Pixels) -> Pixels:
    """Give each window mean 0 and norm 1 within its disc, and zeros outside.

    The dot product of two such windows is their correlation coefficient.
    """
    inside = disc(windows.shape[-1]).astype(np.float32)
    mean = np.einsum("...ij,ij->...", windows, inside / inside.sum())
    centred = (windows - mean[..., None, None]) * inside
    norm = np.sqrt(np.einsum("...ij,...ij->...", centred, centred))
    return np.asarray(centred / np.maximum(norm, 1e-6)[..., None, None], np.float32)


def as_rows(windows: Pixels) -> Pixels:
    """Return (..., side, side) windows as one row each."""
    return windows.reshape(-1, windows.shape[-1] ** 2)


def cut_turned(image: Pixels, xy: Points, turn_deg: Floats, side: int) -> Pixels:
    """Return a window about each point, turned back by its angle: the inverse of `rotations`."""
    windows = np.empty((len(xy), side, side), np.float32)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    for window, centre, angle in zip(windows, xy, np.radians(turn_deg), strict=True):
        axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix = np.column_stack([axes, centre - axes.sum(axis=1) * (side // 2)])
        cv2.warpAffine(image, matrix, (side, side), window, flags, cv2.BORDER_REFLECT)
    return windows


def rotations(templates: Pixels, turns: int = TURNS) -> Pixels:
    """Return normalised copies: row `t * turns + k` is template t, turned +x towards +y k steps."""
    side = templates.shape[-1]
    centres, angles = np.full((turns, 2), float(side // 2)), np.arange(turns) * -360 / turns
    copies = [cut_turned(each, centres, angles, side) for each in templates]
    return normalised(np.array(copies, np.float32).reshape(-1, side, side))


def rotational_average(window: Pixels) -> Pixels:
    """Return the normalised mean of a window over all its turns."""
    return normalised(rotations(window[None]).mean(axis=0))


def best_fit(image: Pixels, xy: Points, templates: Pixels, reach_px: int = 1) -> Fit:
    """Try every normalised template at every pixel within `reach_px` of each point, in x and y."""
    side, steps = templates.shape[-1], 2 * reach_px + 1
    inside = disc(side).ravel().astype(np.float32)
    patches = cut_patches(image, xy, side + 2 * reach_px)
    best, correlation = np.zeros(len(xy), np.int64), np.zeros(len(xy))
    chunk = max(1, _FIT_WINDOWS // steps**2)
    for start in range(0, len(xy), chunk):
        rows = slice(start, start + chunk)
        windows = as_rows(sliding_window_view(patches[rows], (side, side), (1, 2)))
        power = (windows * windows) @ inside - (windows @ inside) ** 2 / inside.sum()
        scores = windows @ as_rows(templates).T / np.sqrt(np.maximum(power, 1e-6))[:, None]
        scores = scores.reshape(-1, steps**2 * len(templates))
        best[rows], correlation[rows] = scores.argmax(axis=1), scores.max(axis=1)
    down, across, template = np.unravel_index(best, (steps, steps, len(templates)))
    return Fit(template, np.rint(xy) + np.column_stack([across, down]) - reach_px, correlation)
