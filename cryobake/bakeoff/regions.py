"""Which points lie in painted or outlined regions."""

from collections.abc import Iterable

import numpy as np

from cryobake.arrays import Mask, Points
from cryobake.bakeoff.options import Region

_TESTS_AT_ONCE = 200_000


def in_regions(xy: Points, regions: Iterable[Region]) -> Mask:
    """Say which of the (n, 2) centres lie in any of the regions."""
    inside = np.zeros(len(xy), dtype=bool)
    for region in regions:
        path, radius_px = np.array(region.points), region.radius_px
        in_box = (xy >= path.min(axis=0) - radius_px) & (xy <= path.max(axis=0) + radius_px)
        rows = np.flatnonzero(in_box.all(axis=1) & ~inside)
        for part in np.array_split(rows, len(rows) * len(path) // _TESTS_AT_ONCE + 1):
            near = xy[part]
            inside[part] = _on_stroke(near, path, radius_px) if radius_px else _enclosed(near, path)
    return inside


def _on_stroke(xy: Points, path: Points, radius_px: float) -> Mask:
    step = np.diff(path, axis=0, append=path[-1:])
    offset = xy[:, None] - path
    along = (offset * step).sum(axis=2) / np.maximum((step**2).sum(axis=1), 1e-12)
    gap = offset - np.clip(along, 0, 1)[..., None] * step
    return np.asarray(((gap**2).sum(axis=2) <= radius_px**2).any(axis=1))


def _enclosed(xy: Points, corners: Points) -> Mask:
    """Count the edges that a ray towards +x crosses: an odd number means inside."""
    (x0, y0), (x1, y1) = corners.T, np.roll(corners, -1, axis=0).T
    x, y = xy[:, :1], xy[:, 1:]
    spans = (y0 > y) != (y1 > y)
    ahead = ((x1 - x0) * (y - y0) > (x - x0) * (y1 - y0)) == (y1 > y0)
    return np.asarray((spans & ahead).sum(axis=1) % 2 == 1)
