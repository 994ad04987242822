"""Takes from each peak what its stronger neighbours account for.

A template also responds to the edge of a particle beside it, and to the gap between three. Where
particles are strong or crowded, such peaks stand far above the noise.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from cryobake.arrays import Floats, Indices, Pixels, Points
from cryobake.picking.auto.harmonics import DIAMETER, SIDE, render

_REACH = DIAMETER + DIAMETER // 4
_PAIRS_AT_ONCE = 256


def own_share(xy: Points, z: Floats, sign: Indices, pose: Indices, poses: Pixels) -> Floats:
    """Return the z-scores that remain once stronger peaks' templates are subtracted.

    This is a matching pursuit in which each peak keeps its place and its row of `poses`.
    Peaks of the negative, with `sign` −1, are treated just as the others, so they stay fair decoys.
    """
    if not (sign < 0).any():
        return z
    noise = min(np.quantile(z[sign < 0], 0.75), 4.5)
    order = np.argsort(-z, kind="stable")
    strong, weak = order[KDTree(xy[order]).query_pairs(_REACH, output_type="ndarray").T]
    strong, weak = strong[z[strong] > noise], weak[z[strong] > noise]
    shift = (np.rint(xy[weak]) - np.rint(xy[strong])).astype(np.intp)
    overlap = sign[strong] * sign[weak] * _overlaps(render(poses), pose[strong], pose[weak], shift)
    own = z
    for _ in range(4):
        amplitude = np.where(own > noise, own, 0)
        own = z - np.bincount(weak, overlap * amplitude[strong], len(z))
    return np.minimum(own, z)


def _overlaps(images: Pixels, first: Indices, second: Indices, shift: Indices) -> Pixels:
    """Return the dot product of each pair of images, with the second moved by its (x, y) shift."""
    margin = _REACH + 1
    padded = np.pad(images, ((0, 0), (margin, margin), (margin, margin)))
    windows = sliding_window_view(padded, (SIDE, SIDE), (1, 2))
    x, y = shift.T + margin
    products = np.empty(len(first), np.float32)
    for start in range(0, len(first), _PAIRS_AT_ONCE):
        rows = slice(start, start + _PAIRS_AT_ONCE)
        moved = windows[first[rows], y[rows], x[rows]]
        products[rows] = np.einsum("nij,nij->n", moved, images[second[rows]])
    return products
