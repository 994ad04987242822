"""Micrographs as pyramids of tiles, drawn on first sight and kept beside the image."""

import threading
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from cryobake.arrays import Pixels
from cryobake.formats.micrographs import bin_image, read_micrograph
from cryobake_app.schemas.viewer import LowPass, Pyramid
from cryobake_app.services import access
from cryobake_app.services.access import Caller
from cryobake_app.services.catalog import image_path
from cryobake_app.services.problems import NotFoundError
from cryobake_app.store.database import Store
from cryobake_app.store.tables import Micrograph

_TILE_PX = 1024
_SIGMA_DIAMETERS = {"none": 0, "light": 1 / 60, "medium": 1 / 28, "strong": 1 / 14}
_GREY_LEVELS_PER_SIGMA = 36

_drawing = threading.Lock()  # one image at a time bounds the memory, and none is drawn twice


def pyramid(caller: Caller, micrograph_id: str, low_pass: LowPass) -> Pyramid:
    """Say which levels a micrograph has."""
    row, sigma_px = _look_up(caller, micrograph_id, low_pass)
    return Pyramid(tile_px=_TILE_PX, binnings=_binnings(row, sigma_px)[::-1])


def tile(
    caller: Caller, micrograph_id: str, low_pass: LowPass, level: int, column: int, row: int
) -> Path:
    """Return one tile's file."""
    micrograph, sigma_px = _look_up(caller, micrograph_id, low_pass)
    folder = caller.store.files.path(micrograph.folder) / f"tiles-{sigma_px:g}"
    if not folder.exists():
        with _drawing:
            if not folder.exists():
                _draw(caller.store, micrograph, sigma_px, folder)
    if not (file := folder / f"{level}-{column}-{row}.jpg").exists():
        raise NotFoundError("This micrograph has no such tile.")
    return file


def _look_up(caller: Caller, micrograph_id: str, low_pass: LowPass) -> tuple[Micrograph, float]:
    with caller.store.read() as db:
        row = access.micrograph(db, caller, micrograph_id)
        diameter_px = min(row.dataset.particle_diameter_px, *row.shape)
        return row, round(diameter_px * _SIGMA_DIAMETERS[low_pass], 1)


def _binnings(row: Micrograph, sigma_px: float) -> list[int]:
    """List the levels from the finest that the low pass leaves any detail in."""
    binnings = [2 ** int(np.log2(max(1.0, 1.2 * sigma_px)))]
    while max(row.shape) // binnings[-1] > _TILE_PX and min(row.shape) // binnings[-1] > 1:
        binnings.append(2 * binnings[-1])
    return binnings


def _draw(store: Store, row: Micrograph, sigma_px: float, folder: Path) -> None:
    binnings = _binnings(row, sigma_px)
    pixels = read_micrograph(image_path(store, row), binnings[0])
    if sigma_px:
        cv2.GaussianBlur(pixels, (0, 0), sigma_px / binnings[0], dst=pixels)
    with store.files.staging() as staged:
        for level in reversed(range(len(binnings))):
            _write_tiles(_grey(pixels), staged, level)
            pixels = bin_image(pixels, 2) if level else pixels
        with store.write(staged) as db:  # so that nothing is left behind a deleted micrograph
            current = db.get(Micrograph, row.id)
            if current and current.folder == row.folder and not folder.exists():
                store.files.move_in(staged, folder)


def _grey(pixels: Pixels) -> NDArray[np.uint8]:
    """Stretch by quantiles, which carbon, ice and hot pixels do not move."""
    step = 1 + max(pixels.shape) // 512
    low, middle, high = np.quantile(pixels[::step, ::step], [0.1, 0.5, 0.9]).tolist()
    spread = (high - low) / 2.56 or float(np.ptp(pixels)) / 3 or 1.0
    gain = _GREY_LEVELS_PER_SIGMA / spread
    grey = cv2.addWeighted(pixels, gain, pixels, 0, 135 - gain * middle, dtype=cv2.CV_8U)
    return np.asarray(grey, np.uint8)


def _write_tiles(grey: NDArray[np.uint8], folder: Path, level: int) -> None:
    for y, x in product(*(range(0, side, _TILE_PX) for side in grey.shape)):
        part = grey[y : y + _TILE_PX, x : x + _TILE_PX]
        jpeg = cv2.imencode(".jpg", part, [cv2.IMWRITE_JPEG_QUALITY, 88])[1]
        (folder / f"{level}-{x // _TILE_PX}-{y // _TILE_PX}.jpg").write_bytes(jpeg.tobytes())
