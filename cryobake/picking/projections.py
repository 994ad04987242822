"""Class means or a 3D map, as views of the particle in a field's pixels."""

import numpy as np
from scipy import ndimage

from cryobake.arrays import Floats, Pixels
from cryobake.errors import InputError
from cryobake.picking.protocol import References

_DIRECTIONS = 48
"""Projections of a map: about 30° apart over the whole sphere."""
_LOBES = 3


def reference_views(references: References, side_px: int) -> Pixels:
    """Return (n, side, side) views, centred on `side // 2` and zero in their background.

    Blank class means, which RELION writes for empty classes, are left out.
    """
    pixels = references.pixels
    for axis in range(0 if references.is_map else 1, 3):
        weights = _lanczos(pixels.shape[axis], side_px, references.scale)
        pixels = np.moveaxis(np.tensordot(weights, pixels, (1, axis)), 0, axis)
    if references.is_map:
        pixels = _project(pixels - np.median(pixels[[0, -1]]))
    varied = np.ptp(pixels, axis=(1, 2)) > 1e-4 * np.abs(pixels).max(axis=(1, 2))
    if not varied.any():
        raise InputError("the references are blank")
    views = pixels[varied] / np.abs(pixels[varied]).max()
    rim = np.concatenate([views[:, [0, -1]], views.mT[:, [0, -1]]], axis=1)
    return np.asarray(views - np.median(rim, axis=(1, 2), keepdims=True), np.float32)


def _lanczos(old: int, new: int, scale: float) -> Pixels:
    """Return the (new, old) matrix that magnifies by `scale` about the centres of the boxes.

    Beyond the old box, its edge is repeated.
    """
    position = np.clip((np.arange(new) - new // 2) / scale + old // 2, 0, old - 1)
    distance = (position[:, None] - np.arange(old)) * min(1.0, scale)
    weights = np.sinc(distance) * np.sinc(distance / _LOBES) * (np.abs(distance) < _LOBES)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _project(volume: Pixels) -> Pixels:
    centre = np.full(3, len(volume) // 2)
    turned = (
        ndimage.affine_transform(volume, axes, centre - axes @ centre, order=1)
        for axes in map(_frame, range(_DIRECTIONS))
    )
    return np.stack([each.sum(axis=0) for each in turned])


def _frame(index: int) -> Floats:
    """Return axes whose first is a point of a Fibonacci spiral, which covers a sphere evenly."""
    height = 1 - 2 * index / (_DIRECTIONS - 1)
    across, turn = np.sqrt(1 - height**2), index * np.pi * (3 - np.sqrt(5))
    beam = np.array([height, across * np.cos(turn), across * np.sin(turn)])
    level = np.array([0, -np.sin(turn), np.cos(turn)])
    return np.column_stack([beam, level, np.cross(beam, level)])
