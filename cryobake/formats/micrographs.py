"""Micrographs as MRC, TIFF, PNG or JPEG, read so that `pixels[y, x]` is in the picks' frame."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from cryobake.arrays import Pixels
from cryobake.errors import InputError
from cryobake.formats.mrc import Mrc, open_mrc
from cryobake.limits import IMAGE_PIXELS
from cryobake.models import Shape

MRC_SUFFIXES = (".mrc", ".mrcs")
MICROGRAPH_SUFFIXES = (*MRC_SUFFIXES, ".tif", ".tiff", ".png", ".jpg", ".jpeg")

Image.MAX_IMAGE_PIXELS = None  # IMAGE_PIXELS is the limit; Pillow's own is below a K3 frame


@dataclass(frozen=True)
class MicrographInfo:
    """What a micrograph's header says."""

    shape: Shape
    pixel_size_angstrom: float | None


def inspect_micrograph(path: Path) -> MicrographInfo:
    """Check a micrograph's header and return what it says."""
    if path.suffix.lower() in MRC_SUFFIXES:
        mrc = _open_single_mrc(path)
        return MicrographInfo(Shape(mrc.shape[2], mrc.shape[1]), mrc.pixel_size_angstrom)
    with _open_picture(path) as picture:
        return MicrographInfo(Shape(*picture.size), None)


def read_micrograph(path: Path, binning: int = 1) -> Pixels:
    """Read a micrograph, averaging blocks of `binning` × `binning` pixels.

    Blocks start at (0, 0) and a partial one is dropped, so binned pixel i is centred on
    `(i + 0.5) * binning - 0.5`. Pixels that are not finite take the mean of the others.
    """
    if path.suffix.lower() in MRC_SUFFIXES:
        stored = _open_single_mrc(path).mapped()[0]
    else:
        stored, binning = _decode(path, binning)
    pixels = bin_image(stored, binning)
    finite = np.isfinite(pixels)
    if not finite.all():
        pixels[~finite] = pixels[finite].mean() if finite.any() else 0.0
    return pixels


def bin_image(image: NDArray[Any], binning: int) -> Pixels:
    """Return a float32 copy of `image` with blocks averaged, as `read_micrograph` describes."""
    if binning == 1:
        return np.array(image, dtype=np.float32, order="C")
    height, width = (side // binning for side in image.shape)
    blocks = image[: height * binning, : width * binning].reshape(height, binning, width * binning)
    rows = blocks.sum(axis=1, dtype=np.float32).reshape(height, width, binning)
    return np.asarray(rows @ np.full(binning, binning**-2, dtype=np.float32))


def _decode(path: Path, binning: int) -> tuple[NDArray[Any], int]:
    """Return a picture bottom row first, and the binning that is still to be done."""
    with _open_picture(path) as picture:
        width, height = picture.size
        # A JPEG can be decoded at a half, a quarter or an eighth of its size, which is far quicker.
        eased = np.gcd.reduce([8, binning, width, height]).item()
        picture.draft("L", (width // eased, height // eased))
        grey = picture if picture.mode[0] in "IF" or picture.mode == "L" else picture.convert("L")
        return np.asarray(grey)[::-1], binning * picture.width // width


def _open_single_mrc(path: Path) -> Mrc:
    mrc = open_mrc(path)
    _refuse_movie(path, mrc.shape[0])
    return mrc


@contextmanager
def _open_picture(path: Path) -> Iterator[Image.Image]:
    if path.suffix.lower() not in MICROGRAPH_SUFFIXES:
        raise InputError(f"{path.name}: a micrograph must be an MRC, TIFF, PNG or JPEG file")
    try:
        with Image.open(path, formats=["TIFF", "PNG", "JPEG"]) as picture:
            IMAGE_PIXELS.check(picture.width * picture.height, path.name)
            _refuse_movie(path, getattr(picture, "n_frames", 1))
            yield picture
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path.name}: no such file") from None
    except UnidentifiedImageError:
        raise InputError(f"{path.name}: not a readable TIFF, PNG or JPEG image") from None
    except (OSError, ValueError, SyntaxError, struct.error) as error:
        raise InputError(f"{path.name}: damaged image ({error})") from error


def _refuse_movie(path: Path, frames: int) -> None:
    if frames > 1:
        raise InputError(
            f"{path.name}: holds {frames} images, so it is a movie or a stack and not a micrograph"
        )
