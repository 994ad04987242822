"""Pick sets of known purity on simulated micrographs."""

import numpy as np
from scipy.spatial import KDTree

from cryobake.picks import PickSet


def with_junk(truth, specimen, junk, seed, recall=0.8):
    """Find particles by chance, and add random positions until they are `junk` of the picks."""
    rng, diameter, picks = np.random.default_rng(seed), specimen.diameter_px, {}
    for name, xy in truth.items():
        found = xy[rng.random(len(xy)) < recall]
        spots = rng.uniform(diameter / 2, specimen.side_px - diameter / 2, (20 * len(xy), 2))
        spots = spots[KDTree(xy).query(spots)[0] > 0.6 * diameter]
        wrong = spots[: round(len(found) * junk / (1 - junk))]
        picks[name] = np.vstack([found + rng.normal(0, diameter / 16, found.shape), wrong])
    return PickSet.from_arrays(picks)
