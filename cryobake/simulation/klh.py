"""Seeded defocus pairs like those of the 2003 bakeoff, with the truth about all that is in them.

Sizes are given for the bakeoff's camera, at 2.2 Å per pixel. With `binning`, the same scene is
imaged on a coarser grid, and coordinates and diameters are in its pixels.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import numpy as np

from cryobake.arrays import Floats, Pixels, Points
from cryobake.averaging.ctf import Ctfs
from cryobake.formats.mrc import write_mrc
from cryobake.models import Shape
from cryobake.parallel import thread_map
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent
from cryobake.simulation import klh_model
from cryobake.simulation.micrographs import deposit, expose

Kind: TypeAlias = Literal["aggregate", "side", "top", "broken", "ice"]

CAMERA = Shape(2048, 2048)
PIXEL_SIZE_ANGSTROM = 2.2
WIDTH_PX = 134
"""The width of a side view: the bakeoff's border, and twice its matching distance."""
DIAMETER_PX = 176
"""The length of a side view, which is the diameter to give a picker."""

_MEAN_COUNTS: dict[Kind, float] = {
    "aggregate": 1.2,
    "side": 14.0,
    "top": 6.0,
    "broken": 3.0,
    "ice": 3.0,
}
"""Per 2048² field. The bakeoff's 82 fields held about 1,000 side views clear of the border."""


@dataclass(frozen=True, eq=False)
class DefocusPair:
    """Two exposures of one field, about 1 µm and 3 µm under focus."""

    near: Pixels
    far: Pixels
    ctfs: Ctfs
    """Those of `near` and of `far`."""
    truth: dict[Kind, Points]


@dataclass(frozen=True, eq=False)
class KlhDataset:
    """Defocus pairs on disk. Both images of a pair go by one name."""

    micrographs: dict[str, Path]
    """The far-from-focus images, on which the bakeoff was held."""
    near_focus: dict[str, Path]
    truth: dict[Kind, PickSet]
    shape: Shape
    pixel_size_angstrom: float
    diameter_px: float


def simulate_klh_pair(
    seed: int | tuple[int, ...], *, shape: Shape = CAMERA, binning: int = 1, crowding: float = 1.0
) -> DefocusPair:
    """Simulate one field. `crowding` scales the number of objects; at 0 there is only ice."""
    scene_rng, noise_rng = np.random.default_rng(seed).spawn(2)
    extent = np.array(shape) * PIXEL_SIZE_ANGSTROM
    beads, daltons, centres = _lay_out(extent, crowding, scene_rng)
    near = scene_rng.normal(10_000, 1_000)
    ctfs = Ctfs.of([near, near + 20_000], voltage_kv=120, cs_mm=2.0)
    pixel_size = PIXEL_SIZE_ANGSTROM * binning
    grid = (shape.height // binning, shape.width // binning)
    density = deposit(beads / pixel_size - 0.5, daltons / pixel_size**2, grid)
    blur = klh_model.BEAD_SIGMA_ANGSTROM
    images = expose(density, pixel_size, ctfs, noise_rng, blur_angstrom=blur)
    truth = {kind: xy / pixel_size - 0.5 for kind, xy in centres.items()}
    return DefocusPair(images[0], images[1], ctfs, truth)


def write_klh_dataset(
    folder: Path,
    pairs: int,
    *,
    seed: int = 0,
    shape: Shape = CAMERA,
    binning: int = 1,
    crowding: float = 1.0,
    progress: Progress = silent,
) -> KlhDataset:
    """Write `far/klh_001.mrc`, `near/klh_001.mrc` and so on under `folder`."""
    names = [f"klh_{number:03d}" for number in range(1, pairs + 1)]
    far, near = ({n: folder / side / f"{n}.mrc" for n in names} for side in ("far", "near"))
    pixel_size = PIXEL_SIZE_ANGSTROM * binning

    def write(index: int) -> dict[Kind, Points]:
        pair = simulate_klh_pair((seed, index), shape=shape, binning=binning, crowding=crowding)
        for path, image in (far[names[index]], pair.far), (near[names[index]], pair.near):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_mrc(path, image, pixel_size)
        return pair.truth

    fields = list(thread_map(write, range(pairs), progress, "Simulating micrographs"))
    truth = {
        kind: PickSet.from_arrays({n: field[kind] for n, field in zip(names, fields, strict=True)})
        for kind in get_args(Kind)
    }
    binned = Shape(shape.width // binning, shape.height // binning)
    return KlhDataset(far, near, truth, binned, pixel_size, DIAMETER_PX / binning)


def _lay_out(
    extent: Floats, crowding: float, rng: np.random.Generator
) -> tuple[Points, Floats, dict[Kind, Points]]:
    """Return every bead's (x, y) in Å, its mass, and the objects' centres by kind.

    Objects may touch, and may run over the edge. One that finds no room is left out.
    """
    fields = crowding * extent.prod() / (np.prod(CAMERA) * PIXEL_SIZE_ANGSTROM**2)
    thin_ice = rng.uniform(0.8, 1.1)  # thick ice takes contrast from the whole field
    beads, daltons = [np.empty((0, 2))], [np.empty(0)]
    taken = np.empty((0, 3))  # x, y and radius of each object so far
    centres = {}
    for kind, mean in _MEAN_COUNTS.items():
        first = len(taken)
        for _ in range(rng.poisson(mean * fields)):
            outline, mass = _make(kind, rng)
            radius = np.linalg.norm(outline, axis=1).max()
            spots = rng.uniform(0, extent, (20, 1, 2))
            gaps = np.linalg.norm(spots - taken[:, :2], axis=-1) - taken[:, 2] - radius
            for spot in spots[np.all(gaps > 0, axis=1), 0][:1]:
                taken = np.vstack([taken, [*spot, radius]])
                beads.append(outline + spot)
                daltons.append(np.full(len(outline), mass * thin_ice * rng.uniform(0.85, 1.15)))
        centres[kind] = taken[first:, :2]
    return np.concatenate(beads), np.concatenate(daltons), centres


def _make(kind: Kind, rng: np.random.Generator) -> tuple[Points, float]:
    """Return one object's beads, projected and centred, and the mass of each."""
    if kind == "ice":
        grain = klh_model.ice_crystal(rng.uniform(50, 160), rng)
        return _view(grain, rng.uniform(0, 180), rng), 0.9 * klh_model.BEAD_DALTONS
    if kind == "aggregate":
        beads, tilt_deg = klh_model.barrel(int(rng.integers(3, 6))), 90.0
    elif kind == "broken":
        beads, tilt_deg = _break(rng), rng.uniform(0, 90)
    else:
        beads = klh_model.barrel()
        tilt_deg = rng.normal(90, 6) if kind == "side" else rng.normal(0, 4)
    return _view(beads + rng.normal(0, 4, beads.shape), tilt_deg, rng), klh_model.BEAD_DALTONS


def _break(rng: np.random.Generator) -> Floats:
    """Return a lone decamer, or a particle that has lost a wedge and is coming apart."""
    if rng.random() < 0.5:
        return klh_model.barrel(1)
    beads = klh_model.barrel()
    depth = beads @ rng.normal(size=3)
    kept = beads[depth < np.quantile(depth, rng.uniform(0.4, 0.7))]
    return np.asarray(kept - kept.mean(axis=0) + rng.normal(0, 12, kept.shape))


def _view(beads: Floats, tilt_deg: float, rng: np.random.Generator) -> Points:
    """Spin beads about their axis, tilt that away from the beam, and turn them in the plane."""
    spin, turn = np.exp(2j * np.pi * rng.random(2))
    across = (beads[:, 0] + 1j * beads[:, 1]) * spin
    tilt = np.radians(tilt_deg)
    flat = (across.real * np.cos(tilt) + beads[:, 2] * np.sin(tilt) + 1j * across.imag) * turn
    return np.column_stack([flat.real, flat.imag])
