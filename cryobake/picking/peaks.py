"""From a map of scores to separate, scored positions."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from cryobake.arrays import Floats, Indices, Mask, Pixels, Points


class Peaks(NamedTuple):
    """Scored positions in a field's pixels."""

    xy: Points
    score: Floats

    def take(self, rows: Mask | Indices | slice) -> "Peaks":
        """Keep some of the peaks."""
        return Peaks(self.xy[rows], self.score[rows])


def find_peaks(
    scores: Pixels, *, spacing_px: float, floor: float = -np.inf, margin_px: float = 0
) -> Peaks:
    """Return local maxima above `floor`, best first, to a fraction of a pixel.

    None is within `spacing_px` of a better one that was kept, nor within `margin_px` of the edge.
    """
    is_peak = (scores >= cv2.dilate(scores, np.ones((3, 3), np.uint8))) & (scores > floor)
    edge = max(1, round(margin_px))
    y, x = (found + edge for found in np.nonzero(is_peak[edge:-edge, edge:-edge]))
    top = scores[y, x].astype(np.float64)
    shift_x = _vertex(scores[y, x - 1], top, scores[y, x + 1])
    shift_y = _vertex(scores[y - 1, x], top, scores[y + 1, x])
    return prune(Peaks(np.column_stack([x + shift_x, y + shift_y]), top), spacing_px)


def prune(peaks: Peaks, spacing_px: float) -> Peaks:
    """Sort best first, and drop each peak that is within `spacing_px` of a better one kept."""
    peaks = peaks.take(np.argsort(-peaks.score, kind="stable"))
    better, worse = KDTree(peaks.xy).query_pairs(spacing_px, output_type="ndarray").T
    keep = np.ones(len(peaks.xy), dtype=bool)
    while len(better):
        # A peak with no better rival left is certain to stay, so its own rivals go.
        challenged = np.zeros_like(keep)
        challenged[worse] = True
        keep[worse[~challenged[better]]] = False
        undecided = keep[better] & keep[worse]
        better, worse = better[undecided], worse[undecided]
    return peaks.take(keep)


def distance_to(xy: Points, others: Points) -> Floats:
    """Return each point's distance to the nearest of `others`: infinite if there are none."""
    return np.asarray(KDTree(others).query(xy)[0], dtype=np.float64)


def thinned(positions: Sequence[Points], most: int = 400) -> list[Points]:
    """Keep about `most` positions in all, evenly from each image's."""
    step = 1 + sum(map(len, positions)) // (most + 1)
    return [xy[::step] for xy in positions]


def cut_patches(image: Pixels, xy: Points, side_px: int, *, mirror: bool = True) -> Pixels:
    """Return (n, side, side) patches, each with the pixel nearest its point at `side // 2`.

    Past its edges the image is mirrored, or else 0.
    """
    margins = side_px // 2, side_px - 1 - side_px // 2
    padded = np.pad(image, margins, "symmetric") if mirror else np.pad(image, margins)
    x, y = np.clip(np.rint(xy), 0, np.array(image.shape[::-1]) - 1).astype(np.intp).T
    return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, (side_px, side_px))[y, x])


def _vertex(before: Pixels, top: Floats, after: Pixels) -> Floats:
    """Return the offset of the parabola's top through three samples, or 0 where there is none."""
    curvature = 2 * top - before - after
    curved = np.isfinite(curvature) & (curvature > 0)
    offset = np.zeros_like(top)
    offset[curved] = (after[curved] - before[curved]) / (2 * curvature[curved])
    return offset
