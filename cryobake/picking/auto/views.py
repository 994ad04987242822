"""Learns templates, one for each view of the particle, by aligning and classifying patches."""

from collections.abc import Sequence

import cv2
import numpy as np

from cryobake.arrays import Pixels, Points
from cryobake.picking.auto.harmonics import (
    RADIUS,
    SIDE,
    TURNS,
    all_turns,
    expand,
    expand_at,
    orders,
    render,
    turn,
    unit,
)
from cryobake.picking.auto.scene import Scene
from cryobake.picking.peaks import thinned

_SHIFTS = np.mgrid[-1:2, -1:2].reshape(2, -1).T
_ITERATIONS = 8
_MOST_MEMBERS = 1000
_MEMBERS_PER_VIEW = 8
_ENERGY_PER_VIEW = 400.0
"""The sum of z² that a view needs from its members, or it would be mostly their noise."""


def learn_views(
    scenes: Sequence[Scene],
    centres: Sequence[Points],
    most: int,
    rng: np.random.Generator,
    *,
    known: Pixels | None = None,
    recentre: bool = True,
) -> Pixels:
    """Return (views, 2 c) templates, by expectation-maximisation over view, turn and shift.

    It starts from the `known` templates, and from up to `most` new ones.
    """
    shifted = [(xy[:, None] + _SHIFTS).reshape(-1, 2) for xy in thinned(centres, _MOST_MEMBERS)]
    white = _patches([scene.white for scene in scenes], shifted)
    centred = white[len(_SHIFTS) // 2 :: len(_SHIFTS)]
    energy = min(float(np.sum(round_view(centred) ** 2)), _ENERGY_PER_VIEW / _MEMBERS_PER_VIEW)
    templates = _spread(
        centred, min(most, 1 + int(len(centred) * energy / _ENERGY_PER_VIEW)), known, rng
    )
    for _ in range(_ITERATIONS):
        weights = _posterior(white, templates)
        members = weights.sum(axis=0).reshape(-1, TURNS).sum(axis=1)
        alive = members >= min(max(2.5, 0.02 * len(centred)), members.max())
        templates = _shrink(_sums(white, weights)[alive] / members[alive, None], members[alive])
    if not recentre:
        return templates
    flat = _patches([np.clip(scene.flat, -5, 5) for scene in scenes], shifted)
    return _recentre(templates, _sums(flat, weights)[alive])


def round_view(patches: Pixels) -> Pixels:
    """Return the (1, 2 c) rotational average of (n, 2 c) patches."""
    return np.asarray(patches.mean(axis=0, keepdims=True) * np.repeat(orders() == 0, 2))


def likeness(patches: Pixels, templates: Pixels) -> Pixels:
    """Return each patch's best correlation with any turn of any of the templates."""
    return np.asarray((unit(patches) @ all_turns(unit(templates)).T).max(axis=1))


def _patches(images: Sequence[Pixels], centres: Sequence[Points]) -> Pixels:
    return np.concatenate([expand_at(*each) for each in zip(images, centres, strict=True)])


def _spread(patches: Pixels, count: int, known: Pixels | None, rng: np.random.Generator) -> Pixels:
    """Start from patches that differ from each other, each drawn towards the common mean."""
    mean = round_view(patches)
    templates = mean[:0] if known is None else known
    for _ in range(count):
        unlike = 1.001 - likeness(patches, np.vstack([mean, templates])).astype(float)
        chosen = patches[rng.choice(len(patches), p=unlike**2 / (unlike @ unlike))]
        templates = np.vstack([templates, mean + 0.3 * (chosen - mean)])
    return templates


def _posterior(patches: Pixels, templates: Pixels) -> Pixels:
    """Return (n × shifts, views × TURNS) chances, which sum to 1 for each particle."""
    poses = all_turns(unit(templates))
    z = (patches @ poses.T).reshape(-1, len(_SHIFTS) * len(poses))
    best = z.max(axis=1, keepdims=True)
    z -= best
    z *= np.maximum(best, 1)
    weights: Pixels = np.exp(np.maximum(z, -30, out=z), out=z)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights.reshape(len(patches), -1)


def _sums(patches: Pixels, weights: Pixels) -> Pixels:
    sums = (weights.T @ patches).reshape(-1, TURNS, patches.shape[1])
    return np.asarray(turn(sums, -np.arange(TURNS)).sum(axis=1))


def _shrink(means: Pixels, members: Pixels) -> Pixels:
    """Wiener-filter each mean: damp coefficients that are no larger than its noise, 1 / n."""
    power = (means.reshape(len(means), -1, 2) ** 2).sum(axis=2) / np.where(orders() == 0, 1, 2)
    index = np.arange(len(orders()))
    near = (np.abs(index[:, None] - index) <= 1) & (orders()[:, None] == orders())
    power = power @ (near / near.sum(axis=0))
    gain = np.clip(1 - 1.5 / (members[:, None] * power + 1e-9), 0.01, 1)
    return np.asarray(means * np.repeat(gain, 2, axis=1), np.float32)


def _recentre(templates: Pixels, densities: Pixels) -> Pixels:
    """Move each template so that its view's centre of mass is in the middle."""
    images = render(templates)
    for image, density in zip(images, render(densities), strict=True):
        mass = cv2.moments(np.maximum(density - 0.2 * density.max(), 0))
        if mass["m00"]:
            shift = RADIUS - np.array([mass["m10"], mass["m01"]]) / mass["m00"]
            move = np.column_stack([np.eye(2), shift])
            image[:] = cv2.warpAffine(image, move, (SIDE, SIDE), flags=cv2.INTER_CUBIC)
    return expand(images)
