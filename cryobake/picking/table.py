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


_TEN = "cryobake.picking.classic"

PICKERS: dict[str, Picker] = {
    "auto": Picker("cryobake.picking.auto", "Teaches itself, or learns from examples."),
    "log": Picker("cryobake.picking.log", "Laplacian of Gaussian, the usual baseline."),
    "bern": Picker(
        f"{_TEN}.bern", "Clustered templates, then a likelihood ratio.", "templates", 24
    ),
    "ludtke": Picker(
        f"{_TEN}.ludtke", "One turned reference, several thresholds.", "templates", 24
    ),
    "penczek": Picker(
        f"{_TEN}.penczek", "A matched filter from the CTF and the noise.", "templates", 28
    ),
    "roseman": Picker(
        f"{_TEN}.roseman", "Local correlation with competing templates.", "templates", 24
    ),
    "sigworth": Picker(
        f"{_TEN}.sigworth", "Eigenimages; amplitude and residual power.", "templates", 24
    ),
    "bajaj": Picker(f"{_TEN}.bajaj", "Edges and distances; circles or rectangles.", "nothing", 24),
    "hall": Picker(f"{_TEN}.hall", "Sixteen features on a self-organising map.", "templates", 24),
    "mallick": Picker(f"{_TEN}.mallick", "A boosted cascade of box features.", "templates", 20),
    "volkmann": Picker(
        f"{_TEN}.volkmann", "A motif of 40 locations; sharp peaks.", "templates", 24
    ),
    "zhu": Picker(f"{_TEN}.zhu", "Hough transforms, pruned by correlation.", "nothing", 24),
}
