"""Correlating a field with many templates at once.

Turned copies of a few views are nearly linear combinations of a few eigenimages. So the field is
correlated with those alone, and a matrix product turns the results into every template's.
"""

import cv2
import numpy as np
from scipy import fft

from cryobake.arrays import Pixels
from cryobake.picking.classic.windows import TURNS, as_rows, disc, normalised, rotations
from cryobake.picking.peaks import Peaks, find_peaks
from cryobake.picking.protocol import Arrays

_KEPT_POWER = 0.95
_TILE_PX = 128
"""Tiles keep the transforms and the product in the processor's cache, and the memory flat."""
_QUIET = 0.25
"""Of the mean variance: added to a window's own, so that a blank one correlates with nothing."""


def eigenimages(templates: Pixels, most: int = 48) -> Pixels:
    """Return the orthonormal images that hold 95% of the templates' power, or the first `most`."""
    rows = as_rows(templates)
    powers, mixtures = np.linalg.eigh(rows @ rows.T)
    power = np.cumsum(powers[::-1].clip(0))
    count = min(most, int(np.searchsorted(power, _KEPT_POWER * power[-1])) + 1)
    return normalised(np.tensordot(mixtures.T[::-1][:count], templates, 1))


def bank(views: Pixels, turns: int = TURNS) -> dict[str, Pixels]:
    """Return every turn of the views as `templates`, with their eigenimages as `basis`."""
    templates = rotations(views, turns)
    return {"templates": templates, "basis": eigenimages(templates)}


def best_amplitude(image: Pixels, arrays: Arrays) -> Pixels:
    """Return, for the window about each pixel, its largest dot product with any template.

    `arrays` holds a `bank`, whose templates are taken as their projections on its basis.
    """
    templates, basis = arrays["templates"], arrays["basis"]
    side = basis.shape[-1]
    step = _TILE_PX - side + 1
    mixtures = as_rows(templates) @ as_rows(basis).T
    spectra = fft.rfft2(basis, (_TILE_PX, _TILE_PX)).conj()
    padded = np.pad(image, side // 2, mode="symmetric")
    best = np.empty_like(image)
    for y in range(0, image.shape[0], step):
        for x in range(0, image.shape[1], step):
            out = best[y : y + step, x : x + step]
            tile = fft.rfft2(padded[y : y + _TILE_PX, x : x + _TILE_PX], (_TILE_PX, _TILE_PX))
            maps = fft.irfft2(spectra * tile, overwrite_x=True)[:, : len(out), : out.shape[1]]
            out[:] = (mixtures @ maps.reshape(len(basis), -1)).max(axis=0).reshape(out.shape)
    return best


def local_norm(image: Pixels, side: int) -> Pixels:
    """Return, for the window about each pixel, its norm once its mean is taken off."""
    inside = disc(side).astype(np.float32)
    mean, square = (correlate(each, inside / inside.sum()) for each in (image, image * image))
    variance = np.maximum(square - mean * mean, 0)
    return np.asarray(np.sqrt((variance + _QUIET * variance.mean() + 1e-9) * inside.sum()))


def local_correlation(image: Pixels, arrays: Arrays) -> Pixels:
    """Return the best correlation coefficient of the window about each pixel (Roseman 2003)."""
    return best_amplitude(image, arrays) / local_norm(image, arrays["basis"].shape[-1])


def correlation_peaks(image: Pixels, arrays: Arrays, diameter_px: float) -> Peaks:
    """Return the peaks of the local correlation with a `bank`."""
    return candidates(local_correlation(image, arrays), diameter_px)


def correlate(image: Pixels, kernel: Pixels) -> Pixels:
    """Return each pixel's dot product with `kernel` centred on it, mirroring the edges."""
    return np.asarray(cv2.filter2D(image, -1, kernel, borderType=cv2.BORDER_REFLECT), np.float32)


def candidates(scores: Pixels, diameter_px: float, spacing: float = 0.6) -> Peaks:
    """Return the positive peaks that are `spacing` diameters apart, and mostly in the field."""
    return find_peaks(
        scores, spacing_px=spacing * diameter_px, floor=0, margin_px=0.3 * diameter_px
    )
