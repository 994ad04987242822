"""The Laplacian-of-Gaussian baseline: blobs of about the particle's size."""

import numpy as np

from cryobake.arrays import Pixels
from cryobake.picking.field import Field
from cryobake.picking.filters import blur, flatten, z_scores
from cryobake.picking.peaks import Peaks, find_peaks
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress

_SIZES = (0.7, 1.0)  # blob diameters tried, as fractions of the particle's longest extent
_THRESHOLD = 1.0


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Learn nothing: the diameter is all that this picker uses."""
    return Learnt({}, _THRESHOLD)


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score blobs in robust standard deviations of the filter's response."""
    diameter = field.diameter_px
    flat = flatten(field.pixels, diameter)
    response = np.maximum.reduce([blob_response(flat, size * diameter) for size in _SIZES])
    return find_peaks(
        z_scores(response), spacing_px=0.7 * diameter, floor=0, margin_px=diameter / 2
    )


def blob_response(image: Pixels, diameter_px: float) -> Pixels:
    """Return −σ²∇²(G_σ * image) up to a constant, with σ = diameter / √8 to suit a disc."""
    sigma = diameter_px / np.sqrt(8)
    return blur(image, sigma / 1.1) - blur(image, sigma * 1.1)
