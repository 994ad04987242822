"""MRC files: micrographs, stacks and maps."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mrcfile
import numpy as np
from numpy.typing import NDArray

from cryobake.arrays import Pixels
from cryobake.errors import InputError
from cryobake.limits import IMAGE_PIXELS

_HEADER_BYTES = 1024

# mrcfile warns of header faults that RELION overlooks too; those that matter are raised below.
warnings.filterwarnings("ignore", category=RuntimeWarning, module=r"mrcfile\.")


@dataclass(frozen=True)
class Mrc:
    """An MRC file whose header has been checked against its length."""

    path: Path
    shape: tuple[int, int, int]
    """(images, height, width); a single image counts as a stack of one."""
    dtype: np.dtype[Any]
    offset: int
    """Where the pixels start, in bytes."""
    pixel_size_angstrom: float | None

    def mapped(self) -> NDArray[Any]:
        """Return the pixels in their stored type, without reading them."""
        return np.memmap(self.path, self.dtype, "r", self.offset, self.shape)


def open_mrc(path: Path) -> Mrc:
    """Read and check the header of an MRC file."""
    try:
        with mrcfile.open(path, permissive=True, header_only=True) as file:
            header, pixel_size = file.header, float(file.voxel_size.x)
        dtype = mrcfile.utils.data_dtype_from_header(header)
    except FileNotFoundError:
        raise InputError(f"{path.name}: no such file") from None
    except (ValueError, EOFError) as error:
        raise InputError(f"{path.name}: not a readable MRC file ({error})") from error
    shape = (int(header.nz), int(header.ny), int(header.nx))
    if min(shape) < 1 or header.nsymbt < 0 or dtype.kind == "c":
        raise InputError(f"{path.name}: its MRC header does not describe real images")
    IMAGE_PIXELS.check(shape[1] * shape[2], path.name)
    offset = _HEADER_BYTES + int(header.nsymbt)
    needed, present = offset + math.prod(shape) * dtype.itemsize, path.stat().st_size
    if present < needed:
        raise InputError(f"{path.name}: truncated, with {present:,} of its {needed:,} bytes")
    known = 0 < pixel_size < math.inf and pixel_size != 1.0  # 1.0 is what programs write for none
    return Mrc(path, shape, dtype, offset, float(f"{pixel_size:.7g}") if known else None)


def write_mrc(path: Path, pixels: Pixels, pixel_size_angstrom: float | None) -> None:
    """Write one image, or a stack of them, as float32."""
    with mrcfile.new(path, np.asarray(pixels, dtype=np.float32), overwrite=True) as file:
        if pixels.ndim == 3:
            file.set_image_stack()
        file.header.label[0] = b"Cryobake"  # mrcfile's own label has the time, so reruns differ
        if pixel_size_angstrom:
            file.voxel_size = pixel_size_angstrom
