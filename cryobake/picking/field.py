"""Micrographs resampled to a fixed number of pixels per particle diameter."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy import fft

from cryobake.arrays import Floats, Pixels, Points
from cryobake.errors import InputError
from cryobake.formats.micrographs import inspect_micrograph, read_micrograph
from cryobake.limits import IMAGE_PIXELS

# Averaging blocks is cheap but aliases, so it stops this far short of the final pixel size.
_OVERSAMPLING = 1.5


@dataclass(frozen=True, eq=False)
class Field:
    """A resampled micrograph. Pickers work wholly in its pixels."""

    pixels: Pixels
    """[y, x], with mean 0 and, unless blank, variance 1."""
    diameter_px: int
    """The particle's diameter in these pixels."""
    scale: Floats
    """Micrograph pixels per field pixel, as (x, y)."""
    pixel_size_angstrom: float | None = None
    """The size of these pixels, if the file gave one."""

    def to_micrograph(self, xy: Points) -> Points:
        """Convert (n, 2) field coordinates to the micrograph's."""
        return (xy + 0.5) * self.scale - 0.5

    def from_micrograph(self, xy: Points) -> Points:
        """Convert (n, 2) micrograph coordinates to the field's."""
        return (xy + 0.5) / self.scale - 0.5

    def middle(self, side_px: int) -> Self:
        """Return at most a square of the field, for study: its coordinates no longer convert."""
        y, x = (max(0, (length - side_px) // 2) for length in self.pixels.shape)
        return replace(self, pixels=self.pixels[y : y + side_px, x : x + side_px])

    def signed(self, sign: int) -> Self:
        """Return the field as it is (+1) or with its contrast inverted (−1)."""
        return self if sign > 0 else replace(self, pixels=-self.pixels)


def load_field(path: Path, diameter_px: float, px_per_diameter: int) -> Field:
    """Read a micrograph and resample it so that `diameter_px` becomes `px_per_diameter`."""
    info = inspect_micrograph(path)
    if diameter_px > min(info.shape):
        raise InputError(
            f"{path.name}: a particle of {diameter_px:g} px does not fit in its "
            f"{info.shape.width} × {info.shape.height} px"
        )
    scale = diameter_px / px_per_diameter
    IMAGE_PIXELS.check(
        info.shape.width * info.shape.height / scale**2,
        f"{path.name}, resampled for a diameter of {diameter_px:g} px",
    )
    binning = max(1, int(scale / _OVERSAMPLING))
    binned = read_micrograph(path, binning)
    height, width = (round(side * binning / scale) for side in binned.shape)
    return Field(
        standardise(resample(standardise(binned), (height, width))),
        px_per_diameter,
        binning * np.array([binned.shape[1] / width, binned.shape[0] / height]),
        info.pixel_size_angstrom and info.pixel_size_angstrom * scale,
    )


def resample(images: Pixels, shape: tuple[int, int]) -> Pixels:
    """Resize the last two axes to `shape` by cropping or padding the cosine transform.

    Unlike a Fourier crop this does not ring where opposite edges differ. Pixel i of the result is
    centred on `(i + 0.5) * old / new - 0.5`.
    """
    for axis, size in ((-1, shape[1]), (-2, shape[0])):
        spectrum = fft.dct(images, axis=axis, norm="forward")
        images = np.asarray(fft.idct(spectrum, n=size, axis=axis, norm="forward"), np.float32)
    return images


def standardise(image: Pixels) -> Pixels:
    """Return `image` with mean 0 and variance 1, or zeros if it is blank."""
    low, high = float(image.min()), float(image.max())
    if low == high:
        return np.zeros_like(image)
    # Scaling by the range first keeps the squares of very large or small values within float32.
    image = (image - np.float32(low)) / np.float32(high - low)
    image -= image.mean()
    image /= image.std()
    return image
