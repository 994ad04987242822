"""References that are given instead of learnt: class means, or projections of a map."""

from pathlib import Path

import numpy as np

from cryobake.arrays import Pixels
from cryobake.averaging.alignment import edge_level
from cryobake.averaging.classification.conditioning import Conditioner, Images
from cryobake.averaging.classification.matching import Assigner, chunks
from cryobake.averaging.classification.options import MOST_CLASSES
from cryobake.averaging.classification.poses import Poses
from cryobake.averaging.classification.references import References, Sums
from cryobake.averaging.classification.search import Prior
from cryobake.averaging.orientations import spread_angles
from cryobake.averaging.particles import Particles
from cryobake.errors import InputError, LimitError
from cryobake.formats.mrc import open_mrc
from cryobake.limits import IMAGE_PIXELS
from cryobake.parallel import thread_map
from cryobake.progress import Progress, span

_FIRST_ENERGY = 30.0
_ROUNDS = 2


def read_templates(
    path: Path, views: int, particles: Particles, conditioner: Conditioner
) -> tuple[References, list[str]]:
    """Read references and filter them as the particles are. Returns them with any remarks."""
    band, notes = conditioner.band, []
    pixels, pixel_size_angstrom = _read_images(path, views)
    if pixel_size_angstrom and particles.pixel_size_angstrom:
        zoom = pixel_size_angstrom / particles.pixel_size_angstrom
    else:
        zoom = particles.box_px / pixels.shape[-1]
        notes.append(
            f"A pixel size is unknown, so {path.name} is taken to span the particles' box."
        )
    level = pixels - edge_level(pixels).astype(np.float32)[:, None, None]
    level /= max(float(np.abs(level).max()), 1e-30)
    gain = conditioner.typical_ctf * conditioner.whitening
    canvases = band.grid.canvases(band.spectra(level, zoom) * (gain / gain.max()), band.period)
    discs = band.grid.sample(canvases, Poses.identity(len(canvases)), band.grid.points)
    if not discs.any():
        raise InputError(f"{path.name}: its images are blank")
    return References(band.grid, discs * band.grid.mask), notes


def calibrate(templates: References, images: Images, progress: Progress) -> Assigner:
    """Scale templates, ring by ring, to the signal that a sample of the images shows of them.

    That takes care of their grey scale, their contrast's sign and their B-factor.
    """
    grid, classes = templates.grid, len(templates)
    plain = images.canvases.sum(axis=0, keepdims=True)
    overlap = grid.sample(plain, Poses.identity(1), grid.points)[0] @ templates.discs.mean(axis=0)
    chance = np.sqrt(len(images)) * np.linalg.norm(templates.discs.mean(axis=0))
    scale = np.sqrt(_FIRST_ENERGY / templates.power.sum(axis=1).max())
    templates = References(grid, templates.discs * (-scale if overlap < -3 * chance else scale))
    prior = Prior(np.zeros(classes), max(grid.max_shift, grid.spacing))
    for done in range(_ROUNDS):
        assign = Assigner(templates, prior)
        parts = [images[rows] for rows in chunks(slice(0, len(images)))]
        step = span(progress, done / _ROUNDS, (done + 1) / _ROUNDS)
        found = [m.choices[:, 0] for m in thread_map(assign, parts, step, "Scaling the references")]
        labels = np.concatenate([choices.labels for choices in found])
        centres = np.concatenate([choices.poses.centre for choices in found])
        poses = Poses(np.concatenate([choices.poses.turn for choices in found]), centres)
        discs = grid.sample(images.canvases, poses, grid.points)
        sums = Sums.of(discs, images.transfer, labels, np.ones(len(discs), np.float32), classes)
        templates = _fitted(templates, sums)
        spread = np.sqrt(np.mean(np.abs(centres) ** 2) / 2)
        prior = Prior(prior.log_shares, max(1.1 * float(spread), grid.spacing))
    return Assigner(templates, prior)


def _fitted(templates: References, sums: Sums) -> References:
    grid = templates.grid
    seen = grid.ring_sums((grid.transform(sums.images) * templates.spectra.conj()).real).sum(axis=0)
    expected = (sums.transfer * templates.power).sum(axis=0)
    # A ring that the templates hardly have is left faint, whatever the noise suggests.
    gain = np.maximum(seen, 0.01 * expected) / (expected + 1e-3 * expected.max() + 1e-20)
    return References(grid, grid.discs(templates.spectra * gain[grid.rings]) * grid.mask)


def _read_images(path: Path, views: int) -> tuple[Pixels, float | None]:
    from cryobake.simulation.phantoms import project

    mrc = open_mrc(path)
    count, height, width = mrc.shape
    if height != width:
        raise InputError(f"{path.name}: references must be square, not {width} × {height}")
    IMAGE_PIXELS.check(count * height * width, path.name)
    pixels = np.array(mrc.mapped(), np.float32)
    if not np.isfinite(pixels).all():
        raise InputError(f"{path.name}: some of its pixels are not finite numbers")
    if count == width and path.suffix.lower() != ".mrcs":
        return project(pixels, spread_angles(views)), mrc.pixel_size_angstrom
    if count > MOST_CLASSES:
        raise LimitError(
            f"{path.name}: {count:,} references, and at most {MOST_CLASSES} can be used"
        )
    return pixels, mrc.pixel_size_angstrom
