"""Mallick: a boosted cascade on integral-image features, scanned over turns of the field."""

import numpy as np

from cryobake.arrays import Floats, Pixels, Points
from cryobake.picking.classic.boosting import Learners, binned, boost, feature, integral
from cryobake.picking.classic.correlation import candidates
from cryobake.picking.classic.preparation import band_passed
from cryobake.picking.classic.study import Study
from cryobake.picking.classic.views import align
from cryobake.picking.classic.windows import cut_turned
from cryobake.picking.field import Field
from cryobake.picking.filters import blur
from cryobake.picking.peaks import Peaks, distance_to, thinned
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress

_STAGES = (4, 12, 32)  # weak classifiers in each
_ORIENTATIONS = 16
_STRIDE_PX = 2
_WINDOWS = 1200  # of each kind, for each stage
_PASSED = 0.97  # the share of particles' windows that a stage lets through


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Train each stage on turned particles, against the mistakes of the stages before it."""
    study, rng = Study.of(lesson, progress), np.random.default_rng(lesson.options.seed)
    views = study.views(most=1)
    # Unmarked particles must not serve as counter-examples.
    likely = [
        np.concatenate(p)
        for p in zip(study.examples, study.accepted(study.matches(views)), strict=True)
    ]
    particles = _jittered(align(study.images, thinned(study.examples), views, 2).windows, rng)
    arrays = {
        "boxes": np.empty((0, 2, 4), int),
        "ranges": np.empty((0, 2)),
        "votes": np.empty((0, 8)),
        "floors": np.empty(0),
        "side": np.array(study.side),
    }
    scores = np.zeros(len(particles))
    for rounds in _STAGES:
        study.tick()
        mistakes, their_scores = _mistakes(study, likely, arrays, rng)
        if len(mistakes) < 20:
            break
        positive = np.arange(len(particles) + len(mistakes)) < len(particles)
        windows, so_far = np.concatenate([particles, mistakes]), np.append(scores, their_scores)
        learners, scores = boost(windows, positive, so_far, rounds, rng)
        scores = scores[positive]
        floors = np.append(
            np.full(rounds - 1, -1e9), min(np.quantile(scores, 1 - _PASSED) - 0.5, 0)
        )
        for name, more in (learners._asdict() | {"floors": floors}).items():
            arrays[name] = np.concatenate([arrays[name], more])
    found = study.search(lambda image: _search(image, arrays, study.diameter_px))
    return Learnt(arrays, study.threshold(found))


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score by the margins of the neighbouring windows that pass the whole cascade."""
    return _search(band_passed(field), arrays, field.diameter_px)


def _search(image: Pixels, arrays: Arrays, diameter_px: int) -> Peaks:
    xy, _, scores = _scan(image, arrays)
    x, y = np.rint(xy).astype(np.intp).T
    margins = np.zeros_like(image)
    np.maximum.at(margins, (y, x), (scores - arrays["floors"][-1]).astype(np.float32))
    return candidates(blur(margins, diameter_px / 16), diameter_px)


def _scan(image: Pixels, arrays: Arrays, stride_px: int = _STRIDE_PX) -> tuple[Floats, ...]:
    """Return the place, turn in degrees and score of every window that passes the cascade."""
    side = int(arrays["side"])
    wide = int(np.hypot(*image.shape)) + side + 2 | 1
    last = np.array(image.shape[::-1]) - 1
    lattice = np.arange(side // 2 + 1, wide - side // 2 - 1, stride_px)
    offsets = ((lattice - wide // 2) + 1j * (lattice - wide // 2)[:, None]).ravel()
    flat = (lattice + lattice[:, None] * (wide + 1)).ravel()
    passed = []
    for angle in np.arange(_ORIENTATIONS) * 360 / _ORIENTATIONS:
        sums = integral(cut_turned(image, last[None] / 2, angle[None], wide)[0])
        place = offsets * np.exp(1j * np.radians(angle))
        rows = np.flatnonzero(
            (np.abs(place.real) < last[0] / 2) & (np.abs(place.imag) < last[1] / 2)
        )
        at, scores = flat[rows], np.zeros(len(rows))
        for boxes, bins, votes, floor in zip(
            *(arrays[k] for k in (*Learners._fields, "floors")), strict=True
        ):
            scores += votes[binned(feature(sums, at, boxes), *bins.tolist())]
            if floor > -1e9:
                rows, at, scores = (each[scores > floor] for each in (rows, at, scores))
        xy = np.column_stack([place[rows].real, place[rows].imag]) + last / 2
        passed.append((xy, np.full(len(rows), angle), scores))
    return tuple(map(np.concatenate, zip(*passed, strict=True)))


def _jittered(windows: Pixels, rng: np.random.Generator) -> Pixels:
    """Move and turn aligned windows by as much as the scan may be out."""
    side, copies = windows.shape[-1], -(-_WINDOWS // len(windows))
    shifts = side // 2 + rng.uniform(-0.5, 0.5, (len(windows), copies, 2)) * _STRIDE_PX
    turns = rng.uniform(-0.5, 0.5, (len(windows), copies)) * 360 / _ORIENTATIONS
    return np.concatenate(
        [cut_turned(*each, side) for each in zip(windows, shifts, turns, strict=True)]
    )


def _mistakes(
    study: Study, likely: list[Points], arrays: Arrays, rng: np.random.Generator
) -> tuple[Pixels, Floats]:
    """Return some windows away from all particles that the cascade so far passes, with scores."""
    windows, scores = [], []
    stride = max(2, 11 - len(arrays["floors"]) // 2)
    for image, particles in zip(study.images, likely, strict=True):
        xy, turn, score = _scan(image, arrays, stride)
        rows = rng.permutation(len(xy))[: 10 * _WINDOWS]
        rows = rows[distance_to(xy[rows], particles) > 0.3 * study.diameter_px]
        rows = rows[: _WINDOWS // len(likely) + 1]
        windows.append(cut_turned(image, xy[rows], turn[rows], study.side))
        scores.append(score[rows])
    return np.concatenate(windows), np.concatenate(scores)
