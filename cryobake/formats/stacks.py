"""Particle images spread over MRC stacks, read a few at a time."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from cryobake.arrays import Floats, Indices, Mask, Pixels
from cryobake.errors import InputError
from cryobake.formats.mrc import Mrc


@dataclass(frozen=True)
class Stacks:
    """n images on disk, which all come back as float32 on one square grid."""

    files: Sequence[Mrc]
    file: Indices
    """(n,) each image's index into `files`."""
    slices: Indices
    """(n,) its place in that file, from 0."""
    box_px: int
    zoom: Floats
    """(n,) its own pixel size over the grid's."""
    gain: Floats
    """(n,) the factor that brings its grey values to a common scale."""

    def __post_init__(self) -> None:
        if len(self.file) and self.box_px < 2:
            raise InputError(f"{self.files[0].path.name}: its images are single pixels")

    @classmethod
    def whole(cls, stack: Mrc) -> Self:
        """Return every image of one file."""
        count, box_px = stack.shape[0], stack.shape[2]
        ones = np.ones(count)
        return cls([stack], np.zeros(count, np.int64), np.arange(count), box_px, ones, ones)

    @property
    def shape(self) -> tuple[int, int, int]:
        """(n, box, box)."""
        return len(self.file), self.box_px, self.box_px

    def __getitem__(self, rows: Indices | Mask | slice) -> Self:
        return replace(
            self,
            file=self.file[rows],
            slices=self.slices[rows],
            zoom=self.zoom[rows],
            gain=self.gain[rows],
        )

    def read(self) -> Pixels:
        """Read the images. Files are not mapped, so memory holds these and no others."""
        images = np.empty(self.shape, np.float32)
        for file, rows in itertools.groupby(range(len(images)), self.file.tolist().__getitem__):
            stack = self.files[file]
            stored = np.empty(stack.shape[1:], stack.dtype)
            same_grid = stored.shape == images.shape[1:]
            with stack.path.open("rb", buffering=0) as handle:
                for row in rows:
                    direct = same_grid and self.zoom[row] == 1
                    target = images[row] if direct and stored.dtype == np.float32 else stored
                    handle.seek(stack.offset + int(self.slices[row]) * stored.nbytes)
                    if handle.readinto(target.view(np.uint8).data) != stored.nbytes:
                        raise InputError(f"{stack.path.name}: truncated while it was being read")
                    if not direct:
                        _resample(target.astype(np.float32), self.zoom[row], images[row])
                    elif target is stored:
                        images[row] = stored
        if (self.gain != 1).any():
            images *= self.gain.astype(np.float32)[:, None, None]
        return images


def _resample(image: Pixels, zoom: float, out: Pixels) -> None:
    """Magnify an image about its centre pixel into `out`, mirroring it where it is too small."""
    if zoom < 1:  # noise finer than the new pixels would fold into the signal's band
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), 0.4 * np.sqrt(zoom**-2 - 1)))
    shift = len(out) // 2 - zoom * (len(image) // 2)
    matrix = np.array([[zoom, 0, shift], [0, zoom, shift]])
    cv2.warpAffine(image, matrix, out.shape, out, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
