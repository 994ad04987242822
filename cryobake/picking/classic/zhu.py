"""Zhu: Hough transforms propose candidates, and correlation with their own mean prunes them."""

import numpy as np

from cryobake.arrays import Floats, Pixels
from cryobake.picking.classic.contest import contest, wanted_outlines
from cryobake.picking.classic.outlines import find_edges, fit_outlines, outline_support
from cryobake.picking.classic.preparation import band_passed
from cryobake.picking.classic.study import Study
from cryobake.picking.classic.views import learn_views
from cryobake.picking.classic.windows import best_fit, rotations
from cryobake.picking.field import Field
from cryobake.picking.filters import blur
from cryobake.picking.peaks import Peaks, prune
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress

_VOTE_SIGMA_PX = 1.0
_LENIENCE = 0.6
"""The first stage passes this share of the votes that it would ask for on its own."""


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Size the two transforms, then align and average their best candidates into templates."""
    study = Study.of(lesson, progress)
    sizes = fit_outlines(study.views(most=1)[0], study.diameter_px)
    votes = [_votes(image, sizes, study.diameter_px) for image in study.images]
    wanted = wanted_outlines(study, votes)
    found = [contest(each, wanted, study.diameter_px) for each in votes]
    arrays = {
        "sizes": sizes,
        "wanted": wanted,
        "least_votes": np.array(_LENIENCE * study.threshold(found)),
        "templates": rotations(learn_views(study.images, study.accepted(found), study.side, 1)),
    }
    found = [_pruned(*each, arrays) for each in zip(study.images, found, strict=True)]
    return Learnt(arrays, study.threshold(found))


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score the Hough transforms' candidates by their correlation coefficient."""
    image = band_passed(field)
    votes = _votes(image, arrays["sizes"], field.diameter_px)
    return _pruned(image, contest(votes, arrays["wanted"], field.diameter_px), arrays)


def _votes(image: Pixels, sizes: Floats, diameter_px: int) -> Pixels:
    """Let each edge pixel vote for the centres of the circles and rectangles that it may lie on."""
    edges = find_edges(image, diameter_px)
    votes = outline_support(edges.mask.astype(np.float32), edges.inward_rad, sizes)
    return np.array([blur(each, _VOTE_SIGMA_PX) for each in votes])


def _pruned(image: Pixels, peaks: Peaks, arrays: Arrays) -> Peaks:
    templates = arrays["templates"]
    fit = best_fit(image, peaks.xy[peaks.score >= arrays["least_votes"]], templates, 2)
    return prune(Peaks(fit.xy, fit.correlation), templates.shape[-1] / 2)
