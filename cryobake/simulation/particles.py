"""Simulated particle stacks with outliers, after Huang and Tagare (2016, section V-A)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cryobake.arrays import Floats, Indices, Mask, Pixels
from cryobake.averaging.alignment import misalign
from cryobake.averaging.ctf import Ctfs
from cryobake.averaging.fourier import to_images, to_spectra
from cryobake.averaging.orientations import euler_matrices, spread_angles
from cryobake.averaging.particles import Particles
from cryobake.simulation import phantoms

KINDS = ("particle", "other view", "sphere", "plane", "cylinder", "noise")
"""What an image can show. All but the first are outliers."""

_SHAPES = {"sphere": phantoms.sphere, "plane": phantoms.plane, "cylinder": phantoms.cylinder}
_OTHER_VIEWS = 40
_OTHER_VIEW_MIN_DEG = 65
_PARTICLES_PER_MICROGRAPH = 100
_BATCH = 128


@dataclass(frozen=True)
class Specimen:
    """The noise-free, CTF-free views that a simulation draws on."""

    projections: Pixels
    """(views, box, box), one for each class."""
    angles_deg: Floats
    """(views, 3) their RELION angles."""
    other_projections: Pixels
    """(others, box, box), from all around, for the outliers that show another view."""
    is_far: Mask
    """(views, others): which of them are more than 65° from each view."""

    @classmethod
    def of(cls, volume: Pixels, views: int = 1) -> "Specimen":
        """Project a cubic (z, y, x) map along evenly spread directions of one hemisphere."""
        angles_deg = np.vstack([spread_angles(views, hemisphere=True), spread_angles(_OTHER_VIEWS)])
        directions = euler_matrices(angles_deg)[:, 2]
        is_far = directions[:views] @ directions[views:].T < np.cos(np.radians(_OTHER_VIEW_MIN_DEG))
        projections = phantoms.project(volume, angles_deg)
        return cls(projections[:views], angles_deg[:views], projections[views:], is_far)

    @classmethod
    def phantom(cls, box_px: int = 64, views: int = 1) -> "Specimen":
        """Project the built-in solid particle."""
        return cls.of(phantoms.solid_particle(box_px), views)


@dataclass(frozen=True)
class Design:
    """How a simulated stack is imaged."""

    count: int
    pixel_size_angstrom: float = 3.0
    snr: float = 0.1
    """The variance of the CTF-filtered particle over the whole box, over that of the noise."""
    outlier_fraction: float = 0.0
    amplitude_spread: float = 0.5
    """Each image's signal is scaled by a factor drawn uniformly from 1 ± this."""
    defoci_angstrom: Sequence[float] | None = None
    """Defocus groups of equal size. None draws one from 1 to 3 µm for each micrograph."""
    astigmatism_angstrom: float = 0.0
    """U - V, at a random angle for each micrograph."""
    turned: bool = False
    """Give each particle a random in-plane angle."""
    max_shift_px: float = 0.0


@dataclass(frozen=True)
class SimulatedParticles:
    """A simulated stack and its truth."""

    particles: Particles
    """With their true classes (view + 1), alignments and CTFs. The noise has variance 1."""
    projections: Pixels
    """(views, box, box): what each class mean should be, on the images' grey scale."""
    kinds: Indices
    """(n,) what each image shows, as an index into `KINDS`."""

    @property
    def is_inlier(self) -> Mask:
        """(n,) which images show their class's view."""
        return np.asarray(self.kinds == 0)


def simulate_particles(specimen: Specimen, design: Design, seed: int = 0) -> SimulatedParticles:
    """Image a specimen: amplitude factor, in-plane pose, CTF, then white noise.

    Each view, and each defocus group in it, gets the same share of outliers, drawn evenly from the
    five kinds. Junk shapes have the particle's variance before the CTF.
    """
    rng = np.random.default_rng(seed)
    count, box = design.count, specimen.projections.shape[-1]
    micrograph, ctfs = _draw_ctfs(design, rng)
    view = np.arange(count) % len(specimen.projections)
    strata = view if design.defoci_angstrom is None else view * count + micrograph
    kinds = _draw_kinds(strata, design.outlier_fraction, rng)
    psi_deg = rng.uniform(-180, 180, count) * design.turned
    origin_px = rng.uniform(-1, 1, (count, 2)) * design.max_shift_px
    amplitude = 1 + rng.uniform(-1, 1, count) * design.amplitude_spread

    images = np.empty((count, box, box), np.float32)
    batches = [slice(start, start + _BATCH) for start in range(0, count, _BATCH)]
    for rows in batches:
        pairs = zip(view[rows], kinds[rows], strict=True)
        clean = np.stack([_draw_object(specimen, v, KINDS[kind], rng) for v, kind in pairs])
        if design.turned or design.max_shift_px:
            clean = misalign(clean, psi_deg[rows], origin_px[rows])
        images[rows] = apply_ctfs(clean, ctfs[rows], design.pixel_size_angstrom)

    probe = np.unique(np.linspace(0, count - 1, _BATCH).astype(np.int64))
    signal = apply_ctfs(specimen.projections[view[probe]], ctfs[probe], design.pixel_size_angstrom)
    gain = float(np.sqrt(design.snr / signal.var(axis=(1, 2)).mean()))
    for rows in batches:
        images[rows] *= (gain * amplitude[rows]).astype(np.float32)[:, None, None]
        images[rows] += rng.standard_normal(images[rows].shape, dtype=np.float32)
    particles = Particles(
        images,
        view + 1,
        psi_deg,
        origin_px,
        ctfs,
        design.pixel_size_angstrom,
        np.array([f"simulated_{number + 1:04d}.mrc" for number in micrograph], dtype=object),
    )
    return SimulatedParticles(particles, specimen.projections * gain, kinds)


def apply_ctfs(images: Pixels, ctfs: Ctfs, pixel_size_angstrom: float) -> Pixels:
    """Filter each of (n, box, box) images by its CTF."""
    box = images.shape[-1]
    return to_images(to_spectra(images) * ctfs.on_grid((box, box), pixel_size_angstrom))


def _draw_ctfs(design: Design, rng: np.random.Generator) -> tuple[Indices, Ctfs]:
    if design.defoci_angstrom is None:
        defoci = rng.uniform(10_000, 30_000, max(8, design.count // _PARTICLES_PER_MICROGRAPH))
    else:
        defoci = np.asarray(design.defoci_angstrom, dtype=float)
    micrograph = np.arange(design.count) * len(defoci) // design.count
    ctfs = Ctfs.of(
        defoci + design.astigmatism_angstrom / 2,
        defocus_v_angstrom=defoci - design.astigmatism_angstrom / 2,
        angle_deg=rng.uniform(0, 180, len(defoci)),
    )
    return micrograph, ctfs[micrograph]


def _draw_kinds(strata: Indices, outlier_fraction: float, rng: np.random.Generator) -> Indices:
    kinds = np.zeros(len(strata), np.int64)
    for stratum in np.unique(strata):
        rows = rng.permutation(np.flatnonzero(strata == stratum))
        outliers = rows[: round(outlier_fraction * len(rows))]
        kinds[outliers] = np.resize(rng.permutation(np.arange(1, len(KINDS))), len(outliers))
    return kinds


def _draw_object(specimen: Specimen, view: int, kind: str, rng: np.random.Generator) -> Pixels:
    particle: Pixels = specimen.projections[view]
    if kind == "particle":
        return particle
    if kind == "other view":
        return np.asarray(specimen.other_projections[rng.choice(*specimen.is_far[view].nonzero())])
    if kind == "noise":
        return np.zeros_like(particle)
    shape = _SHAPES[kind](len(particle), rng)
    return np.asarray(shape * (particle.std() / shape.std()))
