"""Bern: clustered templates find candidates, and a likelihood ratio screens them."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from cryobake.arrays import Floats, Indices, Pixels
from cryobake.picking.classic.correlation import correlation_peaks, eigenimages
from cryobake.picking.classic.preparation import whitened
from cryobake.picking.classic.rivals import learn_rivals, unrivalled
from cryobake.picking.classic.study import Study
from cryobake.picking.classic.views import align, clusters
from cryobake.picking.classic.windows import best_fit, normalised, rotations
from cryobake.picking.field import Field
from cryobake.picking.peaks import Peaks, cut_patches, prune, thinned
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress

_CLUSTERS = 16
_LEVELS = np.linspace(-8, 8, 161)
"""The grey levels, in standard deviations, at which the noise's density is tabulated."""


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Cluster the templates, and measure the particle's amplitude and the noise's histogram."""
    study = Study.of(lesson, progress, whitened)
    views = study.views()
    templates = rotations(views)
    labels = clusters(templates, _CLUSTERS)
    means = normalised(np.array([templates[labels == k].mean(axis=0) for k in np.unique(labels)]))
    aligned = align(study.images, thinned(study.examples), views)
    arrays = {
        "templates": templates,
        "clusters": means,
        "basis": eigenimages(means),
        "amplitude": np.median(np.sum(aligned.windows * views[aligned.view], axis=(1, 2))),
        "log_density": _log_density(study),
    }
    found = study.search(lambda image: _screened(image, arrays, study.diameter_px))
    arrays["rivals"] = learn_rivals(study, found, views)
    found = [unrivalled(*each, arrays) for each in zip(study.images, found, strict=True)]
    return Learnt(arrays, study.threshold(found))


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score by the log likelihood ratio, where the best template is one of the particle's."""
    image = whitened(field)
    return unrivalled(image, _screened(image, arrays, field.diameter_px), arrays)


def _log_density(study: Study) -> Floats:
    """Return the log of the smoothed histogram of all pixels, at `_LEVELS`."""
    counts = sum(np.bincount(_level(i).ravel(), minlength=len(_LEVELS)) for i in study.images)
    return np.log(gaussian_filter1d(np.asarray(counts, np.float64), 2) + 1)


def _level(pixels: Pixels) -> Indices:
    step = float(_LEVELS[1] - _LEVELS[0])
    return np.rint((pixels - float(_LEVELS[0])) / step).clip(0, len(_LEVELS) - 1).astype(np.intp)


def _screened(image: Pixels, arrays: Arrays, diameter_px: int) -> Peaks:
    """Score candidates by log p(window − template) − log p(window), with independent pixels."""
    coarse = {"templates": arrays["clusters"], "basis": arrays["basis"]}
    templates = arrays["templates"]
    fit = best_fit(image, correlation_peaks(image, coarse, diameter_px).xy, templates)
    windows = cut_patches(image, fit.xy, templates.shape[-1])
    noise = windows - arrays["amplitude"] * templates[fit.template]
    ratios = arrays["log_density"][_level(noise)] - arrays["log_density"][_level(windows)]
    return prune(Peaks(fit.xy, ratios.sum(axis=(1, 2))), diameter_px / 2)
