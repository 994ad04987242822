"""Peaks of the template search, and what is measured around each."""

from dataclasses import dataclass

import numpy as np

from cryobake.arrays import Floats, Indices, Pixels, Points
from cryobake.picking.auto.harmonics import DIAMETER, TURNS, expand_at
from cryobake.picking.auto.overlaps import own_share
from cryobake.picking.auto.scene import Scene
from cryobake.picking.auto.search import Bank, correlate
from cryobake.picking.peaks import find_peaks

_SPACING = DIAMETER / 2


@dataclass(frozen=True, eq=False)
class Candidates:
    """Possible particles on one scene."""

    scene: Scene
    xy: Points
    z: Floats
    """The best template's z-score, less what stronger neighbours account for."""
    decoys: Floats
    """The same for the peaks of the scene's negative, where there are no particles."""
    patches: Pixels
    """(n, 2 c) coefficients of the whitened scene around each."""
    view_z: Pixels
    """(n, views): each template's z-score at its best turn."""
    bulk: Floats
    """(n, 5) of what junk has too much: the logarithms of `Scene.bulk`, and how much of the peak
    remains half a diameter away, as it does along a stack of particles."""
    nearby_density: Floats
    """As `bulk[:, 0]`, but the highest within a diameter."""
    ridge: Floats
    """How much of the peak remains along the best line through it: about 1 on an edge."""

    @property
    def rim_px(self) -> Floats:
        """How far each is from the image's edge."""
        return _rim_px(self.xy, self.scene)

    @property
    def view(self) -> Indices:
        """The template that suits each best."""
        return np.asarray(self.view_z.argmax(axis=1))


def find_candidates(scene: Scene, bank: Bank) -> Candidates:
    """Search a scene, and its negative."""
    maps = [scores * scene.gain for scores in correlate(scene.white, bank)]
    found, decoys = (find_peaks(m * scene.open, spacing_px=_SPACING, floor=1) for m in maps)
    decoys = decoys.take(_rim_px(decoys.xy, scene) >= DIAMETER / 4)
    count, xy = len(found.xy), np.vstack([found.xy, decoys.xy])
    patches = expand_at(scene.white, xy)
    sign = np.where(np.arange(len(xy)) < count, 1, -1)
    scores = patches * (sign * sample(scene.gain, xy)).astype(np.float32)[:, None] @ bank.poses.T
    z = own_share(xy, scores.max(axis=1).astype(float), sign, scores.argmax(axis=1), bank.poses)
    ridge, streak = _persistence(maps[0], found.xy)
    *bulk, nearby = (np.log(np.maximum(sample(m, found.xy), 0.02)) for m in scene.bulk)
    return Candidates(
        scene,
        found.xy,
        z[:count],
        z[count:],
        patches[:count],
        scores[:count].reshape(count, len(bank.poses) // TURNS, TURNS).max(axis=2),
        np.column_stack([*bulk, streak]),
        nearby,
        ridge,
    )


def _rim_px(xy: Points, scene: Scene) -> Floats:
    last = np.array(scene.open.shape[::-1]) - 1
    return np.asarray(np.minimum(xy, last - xy).min(axis=1))


def sample(image: Pixels, xy: Points) -> Floats:
    """Return the pixels nearest to (..., 2) points."""
    x, y = (np.clip(np.rint(xy[..., i]), 0, image.shape[1 - i] - 1).astype(np.intp) for i in (0, 1))
    return np.asarray(image[y, x], np.float64)


def _persistence(scores: Pixels, xy: Points) -> tuple[Floats, Floats]:
    """Return the share of each peak that remains along a line through it, and on one side of it."""
    angles = np.arange(24) * np.pi / 24
    steps = DIAMETER * np.column_stack([np.cos(angles), np.sin(angles)])
    reaches = np.array([-0.75, -0.4, 0.4, 0.75, -0.5, 0.5])[:, None, None]
    usual = np.median(scores[::5, ::5])
    remains = sample(scores, xy[:, None, None] + reaches * steps) - usual
    peak = np.maximum(sample(scores, xy) - usual, 1)
    high = np.quantile(peak, 0.85) if len(peak) else 1  # any neighbour would outdo a faint peak
    ridge = remains[:, :4].min(axis=1).max(axis=1) / peak
    return ridge, remains[:, [1, 2, 4, 5]].max(axis=(1, 2)) / np.maximum(peak, high)
