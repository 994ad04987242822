"""The rules of a comparison: how they are stated, and the border that they drop."""

from collections.abc import Mapping

import numpy as np

from cryobake.arrays import Mask, Points
from cryobake.bakeoff.options import CompareOptions, Matching
from cryobake.errors import InputError
from cryobake.models import Report, Shape
from cryobake.picks import PickSet


class Rules(Report):
    """The rules that a result was computed under."""

    matching: Matching
    radius_px: float
    border_px: float
    pixel_size_angstrom: float | None

    @classmethod
    def of(cls, options: CompareOptions) -> "Rules":
        """Resolve options, whose radius may be in Å."""
        return cls(
            matching=options.matching,
            radius_px=options.radius_in_px(),
            border_px=options.border_px,
            pixel_size_angstrom=options.pixel_size_angstrom,
        )

    def __str__(self) -> str:
        radius = f"{self.radius_px:.6g} px"
        if self.pixel_size_angstrom:
            radius += f" ({self.radius_px * self.pixel_size_angstrom:.4g} Å)"
        border = f"a border of {self.border_px:g} px dropped" if self.border_px else "no border"
        return f"{self.matching.capitalize()} matching within {radius}, {border}"


def clear_of_border(picks: PickSet, border_px: float, shapes: Mapping[str, Shape] | None) -> Mask:
    """Say which picks have `border_px <= x <= width - 1 - border_px`, and likewise y."""
    if not border_px:
        return np.ones(len(picks), dtype=bool)
    last = sizes_of(picks, shapes, "a border") - 1
    x, y = picks.xy.T
    far = np.repeat(last - border_px, np.diff(picks.offsets), axis=0)
    return np.asarray((x >= border_px) & (y >= border_px) & (x <= far[:, 0]) & (y <= far[:, 1]))


def drop_border(picks: PickSet, border_px: float, shapes: Mapping[str, Shape] | None) -> PickSet:
    """Keep the picks that are clear of the border."""
    return picks.where(clear_of_border(picks, border_px, shapes)) if border_px else picks


def sizes_of(picks: PickSet, shapes: Mapping[str, Shape] | None, need: str) -> Points:
    """Return (micrographs, 2) widths and heights, or refuse `need`, which asked for them."""
    known = shapes or {}
    for name, xy in picks.items():
        if len(xy) and name not in known:
            raise InputError(f"{need} needs the micrographs' size, and that of {name} is not known")
    sizes = [known.get(name, (0, 0)) for name in picks.micrographs]
    return np.array(sizes, dtype=np.float64).reshape(-1, 2)
