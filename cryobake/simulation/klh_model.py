"""A bead model of keyhole limpet hemocyanin (KLH), and of what else lies on its grids.

Beads are (n, 3) centres as (x, y, z) in Å. Each stands for half a functional unit of the protein.
"""

import numpy as np
from scipy import ndimage

from cryobake.arrays import Floats, Pixels
from cryobake.simulation.micrographs import deposit

BEAD_DALTONS = 25_000.0
BEAD_SIGMA_ANGSTROM = 15.0
_DECAMER_ANGSTROM = 174.0
"""The height of one decamer along the axis."""
_WALL_RADIUS_ANGSTROM = 136.0
_COLLAR_RADIUS_ANGSTROM = 84.0


def barrel(decamers: int = 2) -> Floats:
    """Return a stack of decamers along z, centred on the origin. Two make the whole particle.

    A decamer is a wall of three tiers of 20 units, with a collar inside its closed end.
    The first faces the others, as in the multidecamers that KLH forms.
    """
    wall = [_ring(_WALL_RADIUS_ANGSTROM, 40, 57.0 * tier, 18.0 * tier) for tier in (-1, 0, 1)]
    collar = [_ring(_COLLAR_RADIUS_ANGSTROM, 20, height, height) for height in (48.0, 68.0)]
    decamer = np.concatenate(wall + collar)
    heights = (np.arange(decamers) - (decamers - 1) / 2) * _DECAMER_ANGSTROM
    return np.concatenate(
        [decamer * ([1, 1, 1] if i else [1, -1, -1]) + [0, 0, z] for i, z in enumerate(heights)]
    )


def klh_map(box_px: int, pixel_size_angstrom: float) -> Pixels:
    """Return the whole particle as a map indexed [z, y, x], with its axis along z."""
    beads = barrel() / pixel_size_angstrom + box_px // 2
    grid = deposit(beads, np.ones(len(beads)), (box_px,) * 3)
    return ndimage.gaussian_filter(grid, BEAD_SIGMA_ANGSTROM / pixel_size_angstrom)


def ice_crystal(radius_angstrom: float, rng: np.random.Generator) -> Floats:
    """Return a dense, lumpy grain: a few balls that overlap."""
    axis = np.arange(-1.5 * radius_angstrom, 1.5 * radius_angstrom, 2 * BEAD_SIGMA_ANGSTROM)
    grid = np.stack(np.meshgrid(axis, axis, axis), axis=-1).reshape(-1, 3)
    lobes = rng.uniform(-0.5, 0.5, (3, 1, 3)) * radius_angstrom
    inside = np.linalg.norm(grid - lobes, axis=-1).min(axis=0) < 0.75 * radius_angstrom
    return np.asarray(grid[inside])


def _ring(radius: float, units: int, height: float, turn_deg: float) -> Floats:
    """Return a ring of beads that zigzags, so that it interlocks with the next."""
    angle = np.radians(turn_deg) + np.arange(units) * 2 * np.pi / units
    reach = radius + 3 * np.cos(5 * angle)
    rise = 7 * (-1) ** np.arange(units) + 5 * np.sin(10 * angle)
    return np.column_stack([reach * np.cos(angle), reach * np.sin(angle), height + rise])
