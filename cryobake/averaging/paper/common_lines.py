"""The common-lines baseline: scores an image against the class means of all other directions.

Any two projections of a map share one central line of their spectra.
"""

import cv2
import numpy as np

from cryobake.arrays import Floats, Pixels, Spectra
from cryobake.averaging.orientations import euler_matrices
from cryobake.averaging.wiener import divide

_PADDING = 3


class CommonLines:
    """What some class means say of the lines that they share with one direction."""

    def __init__(self, angles_deg: Floats, means: Pixels, mean_angles_deg: Floats) -> None:
        """Take that direction's (3,) RELION angles, and (m, box, box) means with their (m, 3)."""
        own, others = euler_matrices(angles_deg[None])[0], euler_matrices(mean_angles_deg)
        axes = np.cross(own[2], others[:, 2])
        axes = divide(axes, np.linalg.norm(axes, axis=1, keepdims=True))
        self._directions = axes @ own[:2].T
        in_means = np.einsum("mij,mj->mi", others[:, :2], axes)
        self._lines = np.concatenate(list(map(_unit_lines, means, in_means[:, None])))

    def correlations(self, images: Pixels) -> Floats:
        """Return each of (n, box, box) images' correlation on the lines, averaged over them."""
        totals = [np.vdot(self._lines, _unit_lines(one, self._directions)).real for one in images]
        return np.asarray(np.divide(totals, len(self._lines), dtype=float))


def _unit_lines(image: Pixels, directions: Floats) -> Spectra:
    """Sample a spectrum along (lines, 2) unit vectors, without the mean; each line has norm 1."""
    box, side = len(image), _PADDING * len(image)
    offsets = np.arange(box) - box // 2
    padded = np.zeros((side, side), np.float32)
    padded[np.ix_(offsets, offsets)] = image
    spectrum = cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT)
    points = directions[:, None] * (_PADDING * np.arange(1, box // 2))[:, None] % side
    x, y = np.moveaxis(points, -1, 0).astype(np.float32, order="C")
    parts = cv2.remap(spectrum, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    lines = parts.view(np.complex64)[..., 0]
    return np.asarray(lines / np.linalg.norm(lines, axis=1, keepdims=True))
