"""Names for the arrays that cross module boundaries."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Points: TypeAlias = NDArray[np.float64]
"""(n, 2) centres as (x, y), in micrograph pixels."""

Pixels: TypeAlias = NDArray[np.float32]
"""An image indexed [y, x], or a stack of them indexed [image, y, x]."""

Spectra: TypeAlias = NDArray[np.complex64]
"""Fourier transforms of `Pixels`."""

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
