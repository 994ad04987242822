"""Assigns images to references: a search for a few classes, then the exact pose in each."""

from dataclasses import dataclass

import numpy as np

from cryobake.arrays import Indices, Pixels
from cryobake.averaging.classification.conditioning import Images
from cryobake.averaging.classification.grid import Grid
from cryobake.averaging.classification.poses import Choices, Poses
from cryobake.averaging.classification.references import References
from cryobake.averaging.classification.search import Prior, Search, Sweep, log_likelihood

CHUNK = 128

_LEVER = np.array([0.35, 1, 1], dtype=np.float32)  # how far a unit of angle, x or y moves a pixel
_SURE = 50.0  # below this squared signal-to-noise ratio, a finer pose would only fit the noise


@dataclass(frozen=True)
class Match:
    """How some images fit the references."""

    choices: Choices
    """(n, 2): the best class, and the best of the others (the same, if there is no other)."""
    margin: Pixels
    """The log likelihood by which the first choice beats the second."""
    evidence: Pixels
    """The log likelihood of the first choice against that of noise, up to a constant."""
    score: Pixels
    """The product with the best reference, in standard deviations of what noise would give."""


def wide_sweep(grid: Grid, reach: float) -> Sweep:
    """Return a sweep that finds a particle roughly, at up to `reach` from its present pose."""
    return Sweep(min(6, grid.cycles), min(reach, grid.max_shift))


def narrow_sweep(grid: Grid) -> Sweep:
    """Return a sweep that tells views apart, once a particle has been found."""
    cycles = min(12, grid.cycles)
    return Sweep(cycles, min(max(0.075, 0.45 / cycles), grid.max_shift))


class Assigner:
    """Matches images, of which nothing is known yet, with fixed references."""

    def __init__(self, references: References, prior: Prior) -> None:
        grid = references.grid
        self._wide = Search(references, wide_sweep(grid, grid.max_shift), prior)
        self._narrow = Search(references, narrow_sweep(grid), prior)

    def __call__(self, images: Images) -> Match:
        rough = match(self._wide, images, Poses.identity(len(images)))
        return match(self._narrow, images, rough.choices.poses[:, 0])


def match(
    search: Search, images: Images, around: Poses, rng: np.random.Generator | None = None
) -> Match:
    """Search near `around`, polish what is proposed, and keep the two likeliest classes."""
    references, grid = search.references, search.references.grid
    proposals = search.propose(images, around, rng)
    shape = proposals.bonus.shape
    rows, labels = np.repeat(np.arange(shape[0]), shape[1]), proposals.choices.labels.ravel()
    poses = proposals.choices.poses.ravel()
    products = _products(references, grid.sample(images.canvases, poses, grid.points, rows), labels)
    energy = (images.transfer @ references.power.T)[rows, labels]
    scale = np.sqrt(np.maximum(energy, 1e-12))

    clearest = np.maximum(products[:, 0] / scale, 0).reshape(shape).max(axis=1)
    trust = np.clip(clearest**2 / _SURE - 1, 0, 1)[rows]
    poses, product = _newton_step(references, Choices(labels, poses), products, trust)

    distance = np.abs(poses.centre)
    odds = log_likelihood(product, energy) + proposals.bonus.ravel()
    odds -= (distance / search.prior.spread) ** 2 / 2
    odds -= (np.maximum(distance - grid.max_shift, 0) * 4 / grid.spacing) ** 2
    start = np.arange(shape[0]) * shape[1]
    first = start + odds.reshape(shape).argmax(axis=1)
    others = np.where(labels == labels[first][rows], -np.inf, odds)
    second = start + others.reshape(shape).argmax(axis=1)
    both = np.stack([first, second], axis=1)
    return Match(
        Choices(labels[both], poses[both].within(grid.max_shift)),
        odds[first] - odds[second],
        odds[first],
        (product / scale)[first],
    )


def chunks(rows: slice) -> list[slice]:
    """Cut rows into the pieces that threads share."""
    return [slice(i, min(i + CHUNK, rows.stop)) for i in range(rows.start, rows.stop, CHUNK)]


def _products(references: References, discs: Pixels, labels: Indices) -> Pixels:
    """Return each disc's (n, 4) products with its reference and that reference's derivatives."""
    products = np.empty((len(labels), 4), dtype=np.float32)
    for label in np.unique(labels):
        members = labels == label
        products[members] = discs[members] @ references.tangents[label].T
    return products


def _newton_step(
    references: References, choices: Choices, products: Pixels, trust: Pixels
) -> tuple[Poses, Pixels]:
    """Go the fraction `trust` of a Gauss-Newton step. Returns the poses and their products."""
    product, slope = products[:, 0], -products[:, 1:]
    energy = np.maximum(references.power.sum(axis=1), 1e-12)[choices.labels]
    amplitude = np.maximum(product, 0) / energy
    longest = references.grid.spacing / _LEVER
    curvature = references.curvature[choices.labels] * amplitude[:, None, None]
    move = np.linalg.solve(curvature + np.diag(longest**-2), slope[..., None])[..., 0]
    move *= (trust / np.maximum(np.linalg.norm(move / longest, axis=1), 1))[:, None]
    bend = (curvature @ move[..., None])[..., 0]
    poses = choices.poses.then(np.exp(1j * move[:, 0]), move[:, 1] + 1j * move[:, 2])
    return poses, product + ((slope - bend / 2) * move).sum(axis=1)
