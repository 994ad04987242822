"""What RELION does to each particle: cut it out, rescale it, then normalise it."""

import numpy as np

from cryobake.arrays import Pixels, Points
from cryobake.averaging.fourier import radii_px, to_images


def cut(micrograph: Pixels, xy: Points, box_px: int) -> Pixels:
    """Return (n, box, box) images with each centre, less its fraction, at pixel box // 2.

    Where a box overhangs the micrograph, the outermost pixels are repeated.
    """
    height, width = micrograph.shape
    boxes = np.empty((len(xy), box_px, box_px), np.float32)
    steps = np.arange(box_px)
    for (x, y), box in zip((xy.astype(np.int64) - box_px // 2).tolist(), boxes, strict=True):
        if 0 <= x <= width - box_px and 0 <= y <= height - box_px:
            box[:] = micrograph[y : y + box_px, x : x + box_px]
        else:
            rows, columns = (y + steps).clip(0, height - 1), (x + steps).clip(0, width - 1)
            box[:] = micrograph[np.ix_(rows, columns)]
    return boxes


def rescale(images: Pixels, box_px: int) -> Pixels:
    """Shrink (n, side, side) images to an even box by cropping their spectra. Means are kept."""
    count, side, _ = images.shape
    if box_px == side:
        return images
    orders = np.r_[: box_px // 2 + 1, 1 - box_px // 2 : 0]
    down = np.exp(-2j * np.pi * np.outer(np.arange(side), orders) / side) * (box_px / side)
    across = down[:, : box_px // 2 + 1].astype(np.complex64).view(np.float32)
    # Taking out the grey level first saves float32's digits for the detail.
    level = images[:, :1, :1]
    rows = ((images - level).reshape(-1, side) @ across).view(np.complex64)
    return to_images(down.T.astype(np.complex64) @ rows.reshape(count, side, -1)) + level


def normalise(images: Pixels, radius_px: float) -> Pixels:
    """Subtract the plane that fits the pixels beyond the radius, and give those a variance of 1."""
    count, box_px, _ = images.shape
    background = np.flatnonzero(radii_px(box_px) > radius_px)
    y, x = np.indices((box_px, box_px)).reshape(2, -1) / box_px - 0.5
    planes = np.array([x, y, np.ones_like(x)], dtype=np.float32)
    flat = (images - images[:, :1, :1]).reshape(count, -1)
    flat -= (flat.take(background, axis=1) @ np.linalg.pinv(planes[:, background])) @ planes
    outside = flat.take(background, axis=1)
    spread = np.sqrt(np.einsum("ij,ij->i", outside, outside, dtype=float) / len(background))
    flat /= np.where(spread > 0, spread, 1).astype(np.float32)[:, None]
    return flat.reshape(images.shape)
