"""The pickers by name. Nothing heavy is imported here, since help texts are built from it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Picker:
    """One row of `PICKERS`. Its module is imported on first use and follows `protocol.Method`."""

    module: str
    summary: str
    needs: Literal["nothing", "templates", "examples"] = "nothing"
    """What it must be taught from. Templates come from examples, class means or a map."""
    px_per_diameter: int = 16
    """Micrographs are resampled until a particle spans this many pixels."""


PICKERS: dict[str, Picker] = {
    "auto": Picker("cryobake.picking.auto", "Teaches itself, or learns from examples."),
    "log": Picker("cryobake.picking.log", "Laplacian of Gaussian, the usual baseline."),
}
