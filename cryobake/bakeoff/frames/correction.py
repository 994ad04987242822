"""A change of frame, and how it is applied."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pydantic import ConfigDict, PositiveFloat

from cryobake.bakeoff.rules import sizes_of
from cryobake.models import Report, Shape
from cryobake.picks import PickSet


class Correction(Report):
    """Steps that bring picks into the micrographs' frame, taken in the order of the fields."""

    model_config = ConfigDict(allow_inf_nan=False)

    swap_axes: bool = False
    scale: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    """The factors for x and y."""
    mirror_x: bool = False
    """x becomes width - 1 - x."""
    mirror_y: bool = False
    """y becomes height - 1 - y."""
    shift_px: tuple[float, float] = (0.0, 0.0)
    estimated_shape: Shape | None = None
    """The size to mirror in, if the micrographs' own was not known and had to be estimated."""

    def __str__(self) -> str:
        (sx, sy), (dx, dy) = self.scale, self.shift_px
        width, height = (
            [
                f" in a {side} of about {size} px"
                for side, size in self.estimated_shape._asdict().items()
            ]
            if self.estimated_shape
            else ["", ""]
        )
        steps = {
            "swap x and y": self.swap_axes,
            f"scale by {sx:.5g}" + (f" in x and {sy:.5g} in y" if sx != sy else ""): (sx, sy)
            != (1, 1),
            f"mirror x{width}": self.mirror_x,
            f"mirror y{height}": self.mirror_y,
            f"shift by ({dx:+g}, {dy:+g}) px": bool(dx or dy),
        }
        return ", then ".join(step for step, taken in steps.items() if taken) or "no change"


def correct_frame(
    picks: PickSet, correction: Correction, shapes: Mapping[str, Shape] | None = None
) -> PickSet:
    """Return the same picks, in the same order, at their corrected places.

    A mirror needs the micrographs' `shapes`, unless the correction brings an estimate.
    """
    xy = (picks.xy[:, ::-1] if correction.swap_axes else picks.xy) * correction.scale
    mirrored = [correction.mirror_x, correction.mirror_y]
    if any(mirrored):
        size = correction.estimated_shape or sizes_of(picks, shapes, "a mirror")[picks.index]
        xy = np.where(mirrored, np.subtract(size, 1) - xy, xy)
    return replace(picks, xy=np.ascontiguousarray(xy + correction.shift_px))
