"""Simulated particle positions, and simulated pickers of known quality."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from cryobake.models import Shape
from cryobake.picks import PickSet

SHAPE = Shape(3000, 2000)
DIAMETER = 100


def particles(rng, micrographs=6, count=120, shape=SHAPE, diameter=DIAMETER):
    """Scatter about `count` particles on each micrograph, none overlapping another."""
    placed = {}
    for i in range(micrographs):
        xy = rng.uniform(diameter / 2, np.array(shape) - diameter / 2, (count, 2))
        overlaps = np.tril(distances(xy, xy) < diameter, -1).any(axis=1)
        placed[f"mic_{i}"] = xy[~overlaps]
    return PickSet.from_arrays(placed)


def picker(rng, truth, recall=0.9, precision=0.9, jitter=6.0, shape=SHAPE, separation=None):
    """Find each particle by chance, and add junk. Particles outscore junk by `separation` sd."""
    xy, score = {}, {}
    for name, centres in truth.items():
        found = centres[rng.random(len(centres)) < recall]
        junk = rng.uniform(0, shape, (rng.poisson(len(found) * (1 / precision - 1)), 2))
        xy[name] = np.concatenate([found + rng.normal(0, jitter, found.shape), junk])
        score[name] = rng.normal(size=len(xy[name]))
        score[name][: len(found)] += separation or 0
    return PickSet.from_arrays(xy, None if separation is None else score)


def crowd(rng, micrographs=3, most=40, side=30):
    """Whole-pixel picks so dense that rivals, ties and exact distances abound."""
    xy = {f"mic_{i}": rng.integers(0, side, (rng.integers(most), 2)) for i in range(micrographs)}
    return PickSet.from_arrays(xy, {name: rng.integers(0, 9, len(xy[name])) for name in xy})


def moved(picks, move):
    """Apply `move` to the (n, 2) centres."""
    return PickSet(picks.micrographs, picks.offsets, np.array(move(picks.xy), float), picks.score)


def most_pairs(close):
    """Return the size of a maximum matching, by another method than Cryobake's."""
    return close[linear_sum_assignment(close, maximize=True)].sum()


def distances(a, b):
    return np.linalg.norm(a[:, None] - b[None], axis=2)
