"""Moves that reassignment alone never makes: splitting a mixed class and dropping a spare one."""

from dataclasses import dataclass

import numpy as np

from cryobake.arrays import Floats, Indices, Mask, Pixels
from cryobake.averaging.classification.grid import Grid

_CYCLES = 9.0  # views differ most, against the noise, below this frequency
_FEWEST = 4
_POWER_ITERATIONS = 8


@dataclass(frozen=True)
class Split:
    """The best way to cut one class in two."""

    gain: float
    """The log likelihood that it promises."""
    leavers: Indices
    """The images that would form the new class."""


def best_split(
    grid: Grid, discs: Pixels, transfer: Pixels, members: Indices, rng: np.random.Generator
) -> Split:
    """Cut a class across the principal component of its aligned images.

    Noise alone gives n images of d values a largest variance of σ² (1 + √(d / n))², the edge of
    the Marchenko-Pastur law. Only the variance above that counts as a gain.
    """
    if len(members) < _FEWEST:
        return Split(-np.inf, members[:0])
    residuals = _residuals(grid, discs[members], transfer[members])
    count, values = residuals.shape
    along: Pixels = rng.standard_normal((count,), dtype=np.float32)
    for _ in range(_POWER_ITERATIONS):
        direction = along @ residuals
        along = residuals @ (direction / (np.linalg.norm(direction) + 1e-20))
        # Clipping keeps a few wild images from passing for a view of their own.
        along = np.clip(along, *(3 * np.median(np.abs(along)) * np.array([-1, 1], np.float32)))
    filled = len(grid.points) / grid.side**2
    noise = np.mean(residuals**2) / filled
    edge = noise * (1 + np.sqrt(values * filled / count)) ** 2
    cut = float(np.mean(along))
    for _ in range(4):
        high = along > cut
        if 0 < high.sum() < count:
            cut = (along[high].mean() + along[~high].mean()) / 2
    leavers = high if high.sum() < count / 2 else ~high
    return Split(float(count * (np.var(along) - edge) / 2), members[leavers])


def _residuals(grid: Grid, discs: Pixels, transfer: Pixels) -> Pixels:
    """Return low frequencies, less what the class mean explains at any CTF and amplitude."""
    frequency = grid.frequencies
    half_plane = (frequency.real > 0) | (frequency.imag > 0)
    low = half_plane & (np.abs(frequency) < min(_CYCLES, grid.cycles))
    spectra, ctf = grid.transform(discs)[:, low], transfer[:, grid.rings[low]]
    expected = np.ascontiguousarray(ctf * (spectra.sum(0) / (ctf.sum(0) + 1e-6))).view(np.float32)
    found = np.ascontiguousarray(spectra).view(np.float32)
    amplitude = (found * expected).sum(axis=1) / ((expected**2).sum(axis=1) + 1e-20)
    return np.asarray((found - amplitude[:, None] * expected) * np.float32(np.sqrt(2)))


def plan_moves(gains: Floats, costs: Floats, heirs: Indices, empty: Mask) -> list[tuple[int, int]]:
    """Return pairs of a class to split and the class whose place its new half takes.

    `costs` is the log likelihood lost by dropping each class, and `heirs` the class that would
    take most of its images. No class has a part in two moves.
    """
    busy = np.zeros(len(gains), dtype=bool)
    moves = []
    for spare in np.argsort(np.where(empty, -np.inf, costs), kind="stable"):
        involved = [spare] if empty[spare] else [spare, heirs[spare]]
        if busy[involved].any():
            continue
        open_gains = np.where(busy, -np.inf, gains)
        open_gains[involved] = -np.inf
        mixed = int(open_gains.argmax())
        if open_gains[mixed] > (-np.inf if empty[spare] else costs[spare]):
            busy[[mixed, *involved]] = True
            moves.append((mixed, int(spare)))
    return moves
