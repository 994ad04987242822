"""Correlates a field with every template at every rotation."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from cryobake.arrays import Pixels
from cryobake.picking.auto.harmonics import RADIUS, all_turns, render, unit

_MOST_FILTERS = 20
_ENERGY_KEPT = 0.95
_BLOCK = 2048  # positions scored at a time, so that their scores stay in the cache


class Bank(NamedTuple):
    """Turned templates, as mixtures of a few filters."""

    poses: Pixels
    """(views × TURNS, 2 c) coefficients, each of unit norm."""
    filters: Pixels
    """(r, SIDE, SIDE), orthonormal."""
    mixtures: Pixels
    """(poses, r), each of unit norm."""


def compress(templates: Pixels) -> Bank:
    """Find the principal components of the turned templates, and drop poses that repeat."""
    poses = all_turns(unit(templates))
    _, values, components = np.linalg.svd(poses, full_matrices=False)
    energy = np.cumsum(values**2)
    rank = min(_MOST_FILTERS, 1 + int(np.searchsorted(energy, _ENERGY_KEPT * energy[-1])))
    mixtures = unit(poses @ components[:rank].T)
    alike = mixtures @ mixtures.T > 0.97
    kept: list[int] = []
    for pose in range(len(poses)):
        if not alike[pose, kept].any():
            kept.append(pose)
    return Bank(poses, render(components[:rank]), mixtures[kept])


def correlate(white: Pixels, bank: Bank) -> tuple[Pixels, Pixels]:
    """Return the best z-score at each pixel, for the field and for its negative."""
    height, width = white.shape
    size = [fft.next_fast_len(side + RADIUS, real=True) for side in white.shape]
    spectrum = fft.rfft2(white, size)
    responses = np.empty((len(bank.filters), height, width), np.float32)
    for response, kernel in zip(responses, bank.filters[:, ::-1, ::-1], strict=True):
        # Transforming the kernel's few rows first skips nearly all of its padding.
        product = fft.fft(fft.rfft(kernel, size[1]), size[0], axis=0)
        product *= spectrum
        whole = fft.irfft2(product, size, overwrite_x=True)
        response[:] = whole[RADIUS : RADIUS + height, RADIUS : RADIUS + width]
    columns = responses.reshape(len(responses), -1)
    best, worst = np.empty((2, white.size), np.float32)
    for start in range(0, white.size, _BLOCK):
        block = slice(start, start + _BLOCK)
        scores = bank.mixtures @ columns[:, block]
        scores.max(axis=0, out=best[block])
        scores.min(axis=0, out=worst[block])
    return best.reshape(white.shape), -worst.reshape(white.shape)
