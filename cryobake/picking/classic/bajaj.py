"""Bajaj: edges, their distance transform and Voronoi diagram; circles compete with rectangles."""

import cv2
import numpy as np

from cryobake.arrays import Floats, Pixels
from cryobake.picking.classic.contest import contest, wanted_outlines
from cryobake.picking.classic.outlines import find_edges, fit_outlines, outline_support
from cryobake.picking.classic.preparation import band_passed
from cryobake.picking.classic.study import Study
from cryobake.picking.field import Field
from cryobake.picking.peaks import Peaks
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress

_NEAR_PX = 1.2


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Fix the sizes of the two outlines, and learn which of them is wanted."""
    study = Study.of(lesson, progress)
    sizes = fit_outlines(study.views(most=1)[0], study.diameter_px)
    fits = [_fits(image, sizes, study.diameter_px) for image in study.images]
    wanted = wanted_outlines(study, fits)
    found = [contest(each, wanted, study.diameter_px) for each in fits]
    return Learnt({"sizes": sizes, "wanted": wanted}, study.threshold(found))


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score by the share of the winning outline that has an edge along it."""
    fits = _fits(band_passed(field), arrays["sizes"], field.diameter_px)
    return contest(fits, arrays["wanted"], field.diameter_px)


def _fits(image: Pixels, sizes: Floats, diameter_px: int) -> Pixels:
    """A point of an outline is supported if its nearest edge is close, and faces the same way."""
    edges = find_edges(image, diameter_px)
    distance, labels = cv2.distanceTransformWithLabels(
        (~edges.mask).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    cell = np.asarray(labels, np.intp)
    inward = np.zeros(cell.max() + 1, np.float32)
    inward[cell[edges.mask]] = edges.inward_rad[edges.mask]
    nearness = np.exp(-0.5 * (np.minimum(distance, 10) / _NEAR_PX) ** 2)
    return outline_support(nearness, inward[cell], sizes)
