"""Views of the particle, made by aligning positions in some images and averaging them robustly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cryobake.arrays import Floats, Indices, Pixels, Points
from cryobake.averaging.means import average
from cryobake.averaging.particles import Particles
from cryobake.picking.classic.windows import (
    TURNS,
    as_rows,
    best_fit,
    cut_turned,
    normalised,
    rotational_average,
    rotations,
)
from cryobake.picking.peaks import thinned

_MEMBERS_PER_VIEW = 12
_ROUNDS = 3


class Aligned(NamedTuple):
    """Positions, each cut out in the frame of the view that it fits best."""

    windows: Pixels
    view: Indices
    correlation: Floats
    offset_px: Points
    """From the position as given to the window's centre, in the window's own axes."""


def align(
    images: Sequence[Pixels], positions: Sequence[Points], views: Pixels, reach_px: int = 1
) -> Aligned:
    """Fit (views, side, side) to each image's (n, 2) positions, over all turns and small shifts."""
    templates, parts = rotations(views), []
    for image, xy in zip(images, positions, strict=True):
        fit = best_fit(image, xy, templates, reach_px)
        view, turn = np.divmod(fit.template, TURNS)
        windows = cut_turned(image, fit.xy, turn * 360 / TURNS, views.shape[-1])
        offset = (fit.xy - xy) @ [1, 1j] * np.exp(-2j * np.pi * turn / TURNS)
        parts.append((windows, view, fit.correlation, np.column_stack([offset.real, offset.imag])))
    return Aligned(*map(np.concatenate, zip(*parts, strict=True)))


def learn_views(
    images: Sequence[Pixels], positions: Sequence[Points], side: int, most: int
) -> Pixels:
    """Sort positions into at most `most` views, and return the robust mean of each.

    Alignment starts from the window that agrees best with the rotational average of them all.
    """
    positions = thinned(positions)
    reach = round(side / 12)  # clicks are a tenth of a diameter out
    raw = np.concatenate(
        [
            cut_turned(i, xy, np.zeros(len(xy)), side)
            for i, xy in zip(images, positions, strict=True)
        ]
    )
    centred = align(images, positions, rotational_average(raw.mean(axis=0))[None], reach)
    views = centred.windows[[centred.correlation.argmax()]]
    for _ in range(_ROUNDS):
        views = class_means(aligned := align(images, positions, views, reach))
    if (count := min(most, len(raw) // _MEMBERS_PER_VIEW)) > 1:
        views = class_means(aligned._replace(view=clusters(normalised(aligned.windows), count)))
        for _ in range(_ROUNDS - 1):
            views = class_means(align(images, positions, views, reach))
    return views


def class_means(aligned: Aligned) -> Pixels:
    """Average the windows of each view that has enough, and centre the mean on their positions."""
    counts = np.bincount(aligned.view)
    side, means = aligned.windows.shape[-1], []
    for view in np.flatnonzero(counts >= min(counts.max(), _MEMBERS_PER_VIEW // 3)):
        members = aligned.view == view
        centre = side // 2 - aligned.offset_px[members].mean(axis=0, keepdims=True)
        means.append(cut_turned(robust_mean(aligned.windows[members]), centre, np.zeros(1), side))
    return normalised(np.concatenate(means))


def robust_mean(windows: Pixels) -> Pixels:
    """Return the w-estimate of (n, side, side) aligned windows."""
    return np.asarray(average(Particles.of(windows)).means[0], np.float32)


def clusters(windows: Pixels, count: int) -> Indices:
    """Group normalised windows by k-means, starting from slices along their main variation."""
    rows = as_rows(windows)
    centred = rows - rows.mean(axis=0)
    main = np.linalg.eigh(centred @ centred.T)[1][:, -1]
    labels = np.argsort(np.argsort(main)) * count // len(rows)
    for _ in range(10):
        means = [windows[labels == label].mean(axis=0) for label in np.unique(labels)]
        labels = np.argmax(rows @ as_rows(normalised(np.array(means))).T, axis=1)
    return np.unique(labels, return_inverse=True)[1]
