"""Haar-like features of integral images, and Real AdaBoost to choose among them."""

from typing import NamedTuple

import cv2
import numpy as np

from cryobake.arrays import Floats, Indices, Mask, Pixels

_BINS = 8
_SIGNS = np.array([1, -1, -1, 1])


class Learners(NamedTuple):
    """Weak classifiers. Each bins one feature, and gives each bin a vote."""

    boxes: Indices
    """(learners, 2, 4): an inner and an outer box as (top, bottom, left, right) from the centre."""
    ranges: Floats
    """(learners, 2): the middle and the width of the bins."""
    votes: Floats
    """(learners, bins)."""


def random_boxes(side: int, count: int, rng: np.random.Generator) -> Indices:
    """Return (count, 2, 4) features: a box against its half, its middle stripe or its centre."""
    size = rng.integers(3, int(side * 0.85), (count, 2))
    start = np.rint((side - size) * rng.beta(2, 2, (count, 2))).astype(np.int64) - side // 2
    kinds = np.array([[0, 1], [0, 1 / 2], [1 / 3, 2 / 3]])
    parts = kinds[np.array([[0, 1], [1, 0], [0, 2], [2, 0], [2, 2]])[rng.integers(5, size=count)]]
    whole = np.broadcast_to(kinds[0], parts.shape)
    edges = start[:, None, :, None] + size[:, None, :, None] * np.stack([parts, whole], axis=1)
    return np.asarray(np.rint(edges), np.int64).reshape(count, 2, 4)


def integral(image: Pixels) -> Pixels:
    """Return the sums of `image[:y, :x]`, for y and x up to its height and width."""
    return np.asarray(cv2.integral(image, sdepth=cv2.CV_32F), np.float32)


def feature(sums: Pixels, at: Indices, boxes: Indices) -> Pixels:
    """Return the inner box's mean less the outer's, about flat positions in an `integral`."""
    flat, width, means = sums.ravel(), sums.shape[-1], []
    for top, bottom, left, right in boxes.tolist():
        a, b, c, d = (flat.take(at + (y * width + x)) for y in (top, bottom) for x in (left, right))
        means.append((a - b - c + d) / ((bottom - top) * (right - left)))
    return np.asarray(means[0] - means[1])


def binned(values: Pixels, middle: float | Floats, width: float | Floats) -> Indices:
    """Return the bin of each value."""
    return np.asarray(((values - middle) / width + _BINS / 2).clip(0, _BINS - 1), np.int64)


def boost(
    windows: Pixels, positive: Mask, so_far: Floats, rounds: int, rng: np.random.Generator
) -> tuple[Learners, Floats]:
    """Add learners to a classifier that scores (n, side, side) windows `so_far`.

    Returns them, and the windows' new scores.
    """
    side = windows.shape[-1]
    sums = np.array([integral(window) for window in windows])
    at = np.arange(len(windows)) * sums[0].size + side // 2 * (side + 2)
    pool = random_boxes(side, 300, rng)
    values = np.array([feature(sums, at, boxes) for boxes in pool])
    ranges = np.column_stack([values.mean(axis=1), values.std(axis=1) / 2 + 1e-6])
    bins = binned(values, ranges[:, :1], ranges[:, 1:])
    cells = bins + _BINS * positive
    scores, chosen, votes = so_far.copy(), [], []
    for _ in range(rounds):
        weights = np.exp(np.where(positive, -scores, scores).clip(-20, 5))
        weights /= np.where(positive, weights[positive].sum(), weights[~positive].sum())
        tried = rng.permutation(len(pool))[:100]
        mass = np.array([np.bincount(cells[k], weights, 2 * _BINS) for k in tried]) + 0.01
        best = np.sqrt(mass[:, :_BINS] * mass[:, _BINS:]).sum(axis=1).argmin()
        chosen.append(tried[best])
        votes.append(0.25 * np.log(mass[best, _BINS:] / mass[best, :_BINS]))
        scores += votes[-1][bins[chosen[-1]]]
    return Learners(pool[chosen], ranges[chosen], np.array(votes)), scores
