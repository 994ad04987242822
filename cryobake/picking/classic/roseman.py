"""Roseman: fast local correlation, competing templates, and one round of refinement."""

from cryobake.arrays import Pixels
from cryobake.picking.classic.correlation import bank, correlation_peaks
from cryobake.picking.classic.preparation import band_passed
from cryobake.picking.classic.rivals import learn_rivals, unrivalled
from cryobake.picking.classic.study import Study
from cryobake.picking.classic.views import align, class_means
from cryobake.picking.field import Field
from cryobake.picking.peaks import Peaks, thinned
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Pick with the first templates, then average all that they picked into new ones."""
    study = Study.of(lesson, progress)
    views = study.views()
    found = study.matches(views)
    arrays = bank(views) | {"rivals": learn_rivals(study, found, views)}
    found = [unrivalled(*each, arrays) for each in zip(study.images, found, strict=True)]
    arrays |= bank(class_means(align(study.images, thinned(study.accepted(found), 1000), views)))
    found = study.search(lambda image: _search(image, arrays, study.diameter_px))
    return Learnt(arrays, study.threshold(found))


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score by the local correlation coefficient."""
    return _search(band_passed(field), arrays, field.diameter_px)


def _search(image: Pixels, arrays: Arrays, diameter_px: int) -> Peaks:
    return unrivalled(image, correlation_peaks(image, arrays, diameter_px), arrays)
