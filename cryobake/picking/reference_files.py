"""Reads class means or a 3D map, for a picker to make its templates from."""

from pathlib import Path

import numpy as np

from cryobake.errors import InputError
from cryobake.formats.micrographs import inspect_micrograph
from cryobake.formats.mrc import open_mrc
from cryobake.limits import IMAGE_PIXELS
from cryobake.picking.protocol import References


def read_references(path: Path, micrograph: Path, scale: float | None = None) -> References:
    """Read an MRC file of square class means, or a cubic map unless it is named .mrcs.

    `scale` is the number of micrograph pixels that one of its pixels spans. By default it comes
    from the pixel sizes in its header and in that of `micrograph`, any one of those to be picked.
    """
    mrc = open_mrc(path)
    count, height, width = mrc.shape
    if height != width:
        raise InputError(
            f"{path.name}: references must be square, and these are {width} × {height}"
        )
    IMAGE_PIXELS.check(count * height * width, path.name)
    pixels = np.array(mrc.mapped(), np.float32)
    if not np.isfinite(pixels).all():
        raise InputError(f"{path.name}: some of its pixels are not finite numbers")
    if scale is None:
        ours, theirs = mrc.pixel_size_angstrom, inspect_micrograph(micrograph).pixel_size_angstrom
        if ours is None or theirs is None:
            raise InputError(
                f"{(micrograph if ours else path).name}: gives no pixel size, so set the reference "
                "scale: the references' pixel size divided by the micrographs'"
            )
        scale = ours / theirs
    return References(pixels, count == width and path.suffix.lower() != ".mrcs", scale)
