"""The micrographs as a witness: in the right frame, the mean of the picks' cut-outs is a particle.

Nothing is assumed of its contrast or shape: any mean that stands above the noise counts.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter

from cryobake.arrays import Floats, Indices, Pixels, Points
from cryobake.bakeoff.frames.witness import Peak, bounds_of, enough_of, sample_of
from cryobake.bakeoff.neighbours import rows_on
from cryobake.formats.micrographs import inspect_micrograph, read_micrograph
from cryobake.models import Shape
from cryobake.parallel import thread_map
from cryobake.picks import PickSet

_CELLS_PER_RADIUS = 3
_LONGEST_SIDE = 768
_MARGIN = 40  # cells of zeros around each image, which bounds the reach
_LEAST_ENERGY = 8.0  # noise gives 1, and a search's luckiest frame about 4
_LEAST_PICKS = 8


@dataclass(frozen=True)
class Images:
    """A `Witness` made of a few binned micrographs."""

    sample: PickSet
    radius_px: float
    bounds: Points
    own_bounds: Points
    pixels: Pixels
    """(micrographs, height, width): filtered, of unit variance, and padded with zeros."""
    binning: int
    shapes: dict[str, Shape]

    @classmethod
    def of(cls, picks: PickSet, images: Mapping[str, Path], radius_px: float) -> "Images | None":
        """Return the witness, or None if too few picks lie on the images."""
        counts = rows_on(picks, list(images))[1]
        if counts.sum() < _LEAST_PICKS:
            return None
        names = enough_of(list(images), counts, least=2, most=6)
        shapes = {name: inspect_micrograph(images[name]).shape for name in names}
        sizes = np.array(list(shapes.values()))
        binning = max(round(radius_px / _CELLS_PER_RADIUS), -(-sizes.max() // _LONGEST_SIDE))
        binning = int(binning - binning % 4 if binning > 12 else binning)  # JPEGs decode faster
        if sizes.min() < 4 * _CELLS_PER_RADIUS * binning:
            return None
        width, height = sizes.max(axis=0) // binning + 2 * _MARGIN
        pixels = np.zeros((len(names), height, width), dtype=np.float32)
        read = thread_map(lambda name: _filtered(read_micrograph(images[name], binning)), names)
        for padded, image in zip(pixels, read, strict=True):
            padded[_MARGIN:, _MARGIN:][: image.shape[0], : image.shape[1]] = image
        radius_px = max(radius_px, _CELLS_PER_RADIUS * binning)
        bounds = np.array([[0.0, 0.0], sizes[0] - 1])
        return cls(
            sample_of(picks, names), radius_px, bounds, bounds_of(picks), pixels, binning, shapes
        )

    def locate(self, xy: Points, micrograph: Indices, reach_px: Floats) -> Peak:
        """Find where the mean cut-out has the most energy."""
        rim = 2 * _CELLS_PER_RADIUS
        half = np.minimum(np.ceil(reach_px / self.binning).astype(np.int64) + rim, _MARGIN)
        cell = np.floor((xy + 0.5) / self.binning)
        inside = ((cell >= 0) & (cell < np.subtract(self.pixels.shape[:0:-1], 2 * _MARGIN))).all(
            axis=1
        )
        # Picks on one spot show the same noise, and must not pass for many.
        places = np.column_stack([micrograph, cell])[inside].astype(np.int64)
        distinct = np.unique(
            np.ravel_multi_index(tuple(places.T), (len(self.pixels), 10**4, 10**4))
        )
        image, column, row = np.unravel_index(distinct, (len(self.pixels), 10**4, 10**4))
        if len(distinct) < _LEAST_PICKS:
            return Peak(np.zeros(2), 0.0, False)
        windows = sliding_window_view(self.pixels, tuple(2 * half[::-1] + 1), axis=(1, 2))
        total = windows[image, row + _MARGIN - half[1], column + _MARGIN - half[0]].sum(axis=0)
        energy = gaussian_filter(total**2 / len(distinct), _CELLS_PER_RADIUS, mode="constant")
        top = np.unravel_index(energy.argmax(), energy.shape)
        rows, columns = np.indices(energy.shape)
        away = np.hypot(rows - top[0], columns - top[1]) > 3 * _CELLS_PER_RADIUS
        weight = np.maximum(energy - energy.max() / 2, 0) * ~away + 1e-12
        centre = np.array([np.average(axis, weights=weight) for axis in (columns, rows)])
        plain = energy.max() >= max(_LEAST_ENERGY, 2 * energy[away].max(initial=0))
        return Peak((centre - half) * self.binning, float(energy.max()), bool(plain))


def _filtered(image: Pixels) -> Pixels:
    """Keep what has a particle's size, and even it out so that ice and carbon count for no more."""
    detail = gaussian_filter(image, 0.5) - gaussian_filter(image, 1.5 * _CELLS_PER_RADIUS)
    spread = np.sqrt(gaussian_filter(detail**2, 3 * _CELLS_PER_RADIUS))
    return np.asarray(
        detail / np.maximum(spread, 0.5 * np.median(spread) + 1e-20), dtype=np.float32
    )
