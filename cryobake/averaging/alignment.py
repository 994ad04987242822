"""Applies in-plane alignments, in RELION's convention.

With c = box // 2, x = column - c and y = row - c, the aligned image is the raw one sampled at

    column' = c + x cos(psi) + y sin(psi) - origin_x
    row'    = c - x sin(psi) + y cos(psi) - origin_y

In words: move the content by +origin, then turn it about pixel (c, c) from +x towards +y.
"""

import cv2
import numpy as np

from cryobake.arrays import Floats, Mask, Pixels


def align(images: Pixels, psi_deg: Floats, origin_px: Floats) -> Pixels:
    """Align (n, box, box) images by (n,) angles and (n, 2) origins as (x, y), bilinearly.

    What comes from outside the box takes the mean of the image's edge.
    """
    matrices = _sampling_matrices(images.shape[-1], psi_deg, origin_px)
    return _warp(images, matrices, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def misalign(images: Pixels, psi_deg: Floats, origin_px: Floats) -> Pixels:
    """Return the raw images that `align` would turn into `images`, bicubically."""
    return _warp(images, _sampling_matrices(images.shape[-1], psi_deg, origin_px), cv2.INTER_CUBIC)


def is_interpolated(psi_deg: Floats, origin_px: Floats) -> Mask:
    """Say which alignments sample between pixels, and so blur their image."""
    between = (np.abs(origin_px - np.rint(origin_px)) > 1e-3).any(axis=1)
    return np.asarray(between | (np.abs((psi_deg + 45) % 90 - 45) > 1e-3))


def edge_level(images: Pixels) -> Floats:
    """Return the mean of the outermost pixels of each of (n, box, box) images."""
    sides = [images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]]
    return np.asarray(np.concatenate(sides, axis=1).mean(axis=1, dtype=float))


def _sampling_matrices(box_px: int, psi_deg: Floats, origin_px: Floats) -> Floats:
    centre = box_px // 2
    cos, sin = np.cos(np.radians(psi_deg)), np.sin(np.radians(psi_deg))
    column = [cos, sin, centre * (1 - cos - sin) - origin_px[:, 0]]
    row = [-sin, cos, centre * (1 + sin - cos) - origin_px[:, 1]]
    return np.stack(column + row, axis=1).reshape(-1, 2, 3)


def _warp(images: Pixels, matrices: Floats, flags: int) -> Pixels:
    warped = np.empty(images.shape, np.float32)
    levels = edge_level(images).tolist()
    for image, matrix, level, out in zip(images, matrices, levels, warped, strict=True):
        cv2.warpAffine(image, matrix, image.shape, out, flags, cv2.BORDER_CONSTANT, level)
    return warped
