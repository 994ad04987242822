"""Filters that every picker may use. Lengths are in the pixels of the image given."""

import cv2
import numpy as np
from scipy import fft

from cryobake.arrays import Floats, Pixels

# A Gaussian wider than this is applied to a shrunken copy, which is as good and far quicker.
_WIDE_SIGMA_PX = 4.0


def blur(image: Pixels, sigma_px: float) -> Pixels:
    """Convolve with a Gaussian, mirroring the image at its edges."""
    shrink = int(2 * sigma_px / _WIDE_SIGMA_PX)
    if shrink < 2:
        blurred = cv2.GaussianBlur(image, (0, 0), sigma_px, borderType=cv2.BORDER_REFLECT)
        return np.asarray(blurred, np.float32)
    height, width = image.shape
    size = (-(-width // shrink), -(-height // shrink))
    small = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.float32)
    small = blur(small, np.sqrt((sigma_px / shrink) ** 2 - 0.25))  # both resizes blur a little
    return np.asarray(cv2.resize(small, (width, height)), np.float32)


def flatten(image: Pixels, diameter_px: float) -> Pixels:
    """Remove what varies more slowly than a particle, and clip outliers such as hot pixels.

    The result has median 0 and a robust standard deviation of 1.
    """
    return np.clip(z_scores(image - blur(image, diameter_px)), -5, 5)


def z_scores(image: Pixels) -> Pixels:
    """Subtract the median, and divide by the standard deviation that the quartiles imply."""
    step = 1 + int(np.sqrt(image.size / 40_000))
    low, median, high = np.percentile(image[::step, ::step], [25, 50, 75])
    spread = (high - low) / 1.349 or float(image.std()) or 1.0
    return (image - np.float32(median)) / np.float32(spread)


def radial_power(image: Pixels, rings: int) -> Floats:
    """Return (rings,) mean power per pixel at frequencies spaced evenly from 0 to Nyquist."""
    power = np.abs(fft.dctn(image, norm="ortho")) ** 2
    ring = np.rint(_frequencies(image.shape) * (rings - 1)).astype(np.intp).ravel()
    counts = np.bincount(ring, minlength=rings)[:rings]
    sums = np.bincount(ring, power.ravel(), rings)[:rings]
    filled = np.flatnonzero(counts)
    return np.asarray(np.interp(np.arange(rings), filled, sums[filled] / counts[filled]))


def radial_filter(image: Pixels, gain: Floats) -> Pixels:
    """Apply `gain`, given at even steps from frequency 0 to Nyquist, with mirrored edges.

    `image` may be a stack. Frequencies past Nyquist, in the corners, are removed.
    """
    steps = np.linspace(0, 1, len(gain))
    gains = np.interp(_frequencies(image.shape), steps, gain, right=0).astype(np.float32)
    return np.asarray(fft.idctn(fft.dctn(image, axes=(-2, -1)) * gains, axes=(-2, -1)), np.float32)


def whitening_gain(power: Floats) -> Floats:
    """Return the gain that levels a `radial_power`, without raising rings that hold nothing."""
    return np.asarray(1 / np.sqrt(power + 1e-3 * power.mean() + 1e-12))


def whiten(image: Pixels, rings: int = 32) -> Pixels:
    """Level the image's own rotationally averaged power spectrum."""
    return radial_filter(image, whitening_gain(radial_power(image, rings)))


def _frequencies(shape: tuple[int, ...]) -> Pixels:
    """Return each cosine coefficient's frequency, as a fraction of Nyquist."""
    along_y, along_x = (np.arange(side, dtype=np.float32) / side for side in shape[-2:])
    return np.asarray(np.sqrt(along_y[:, None] ** 2 + along_x**2), np.float32)
