"""Particles and means as pictures. Row 0 is the first row of the MRC, as RELION shows it."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from cryobake.arrays import Pixels
from cryobake.averaging.fourier import low_pass
from cryobake.averaging.means import EXTREMES
from cryobake.averaging.particles import Particles
from cryobake.averaging.results import ClassMeans

Grey = NDArray[np.uint8]

_VISIBLE_CYCLES = 12  # per box: finer detail is lost in one image's noise
_TILE_PX = 96
_GAP_PX = 2
_MOST_CLASSES = 50
_HEADINGS = {0: "class", 1: "robust", 2: "plain", 3: "best mean", 4: "worst mean", 5: "best"}


def thumbnails(particles: Particles, rows: ArrayLike, side_px: int = _TILE_PX) -> Grey:
    """Return aligned, low-passed (rows, side, side) pictures. A non-finite image is grey."""
    chosen = particles[np.asarray(rows, dtype=np.int64)]
    pictures = np.empty((len(chosen), side_px, side_px), np.uint8)
    for batch in chosen.batches():
        with np.errstate(invalid="ignore", over="ignore"):
            small = _resized(chosen.load_aligned(batch), min(chosen.box_px, 4 * _VISIBLE_CYCLES))
        small[~(np.abs(small) < 1e15).all(axis=(1, 2))] = 0
        smooth = low_pass(small, _VISIBLE_CYCLES / small.shape[-1])
        pictures[batch] = to_grey(_resized(smooth, side_px), sigmas=3)
    return pictures


def to_grey(images: Pixels, sigmas: float | None = None) -> Grey:
    """Stretch each of (n, height, width) images over its range, or over its mean ± `sigmas`."""
    low, high = images.min(axis=(1, 2), keepdims=True), images.max(axis=(1, 2), keepdims=True)
    centre, reach = (low + high) / 2, (high - low) / 2
    if sigmas is not None:
        centre = images.mean(axis=(1, 2), keepdims=True)
        reach = sigmas * images.std(axis=(1, 2), keepdims=True)
    scaled = (images - centre) * (127.5 / np.where(reach > 0, reach, np.inf)) + 128
    return np.asarray(scaled.clip(0, 255), dtype=np.uint8)


def as_png(picture: Grey) -> bytes:
    """Encode one picture."""
    return cv2.imencode(".png", picture)[1].tobytes()


def contact_sheet(result: ClassMeans) -> Grey:
    """Return one picture with a row for each of the largest classes: its means and extremes."""
    largest = sorted(result.classes, key=lambda one: -len(one.rows))[:_MOST_CLASSES]
    pitch, top = _TILE_PX + _GAP_PX, 20
    sheet = np.zeros((top + len(largest) * pitch, (5 + 2 * EXTREMES) * pitch), np.uint8)
    for column, heading in (_HEADINGS | {5 + EXTREMES: "worst"}).items():
        _print(sheet, heading, column * pitch + 2, 14)
    for row, one in enumerate(largest):
        y = top + row * pitch
        for line, text in enumerate([one.number, f"{len(one.rows)} in", f"{one.kept.sum()} kept"]):
            _print(sheet, str(text), 2, y + 30 + 20 * line)
        means = np.stack([one.mean, one.plain_mean, one.best_mean, one.worst_mean])
        runs = {
            1: to_grey(_resized(means, _TILE_PX)),
            5: thumbnails(result.particles, one.best_rows),
            5 + EXTREMES: thumbnails(result.particles, one.worst_rows),
        }
        for first, tiles in runs.items():
            for column, tile in enumerate(tiles, start=first):
                sheet[y : y + _TILE_PX, column * pitch : column * pitch + _TILE_PX] = tile
    return sheet


def _print(sheet: Grey, text: str, x: int, y: int) -> None:
    cv2.putText(sheet, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 255, 1, cv2.LINE_AA)


def _resized(images: Pixels, side_px: int) -> Pixels:
    how = cv2.INTER_AREA if side_px < images.shape[-1] else cv2.INTER_CUBIC
    resized = [cv2.resize(image, (side_px, side_px), interpolation=how) for image in images]
    return np.array(resized, dtype=np.float32)
