"""Hall: a rotational average finds candidates, and a self-organising map sorts their features."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from cryobake.arrays import Floats, Pixels
from cryobake.picking.classic.correlation import candidates, correlate
from cryobake.picking.classic.descriptors import describe
from cryobake.picking.classic.preparation import band_passed
from cryobake.picking.classic.study import Study, all_scores
from cryobake.picking.classic.windows import rotational_average
from cryobake.picking.field import Field
from cryobake.picking.peaks import Peaks
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress

_GRID = np.indices((7, 7)).reshape(2, -1).T
_NEIGHBOURHOODS = np.geomspace(3, 0.5, 20)  # in nodes, round by round
_LENIENCE = 0.8


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Map the candidates, and value each node by how many of its own are examples."""
    study = Study.of(lesson, progress)
    template = rotational_average(study.views(most=1)[0])
    found = study.search(lambda image: candidates(correlate(image, template), study.diameter_px))
    least = _LENIENCE * np.quantile(all_scores(found)[study.example_rows(found)], 0.05)
    found = [peaks.take(peaks.score >= least) for peaks in found]
    pairs = zip(study.images, found, strict=True)
    features = np.concatenate([describe(image, peaks.xy, study.side) for image, peaks in pairs])
    examples = study.example_rows(found)
    scale = 1 / (features[examples].std(axis=0) + 0.1 * features.std(axis=0) + 1e-9)
    nodes = _organise(features * scale)
    members = _membership(features * scale, nodes)
    value = members[examples].sum(axis=0) / (members.sum(axis=0) + 1)
    value /= value.max()
    arrays = {"template": template, "least": least, "scale": scale, "nodes": nodes, "value": value}
    return Learnt(
        arrays, study.threshold(study.search(lambda i: _search(i, arrays, study.diameter_px)))
    )


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score from 0 to 1 by the value of the nodes that a candidate falls on."""
    return _search(band_passed(field), arrays, field.diameter_px)


def _search(image: Pixels, arrays: Arrays, diameter_px: int) -> Peaks:
    peaks = candidates(correlate(image, arrays["template"]), diameter_px)
    xy = peaks.xy[peaks.score >= arrays["least"]]
    features = describe(image, xy, len(arrays["template"])) * arrays["scale"]
    return Peaks(xy, _membership(features, arrays["nodes"]) @ arrays["value"])


def _organise(features: Floats) -> Floats:
    """Return the nodes of Kohonen's batch map, begun on the plane of the two main components."""
    mean = features.mean(axis=0)
    variances, axes = np.linalg.eigh((features - mean).T @ (features - mean) / len(features))
    nodes = mean + (_GRID - _GRID.mean()) / 2 * np.sqrt(variances[-2:].clip(0)) @ axes[:, -2:].T
    apart = cdist(_GRID, _GRID, "sqeuclidean")
    for reach in _NEIGHBOURHOODS:
        pull = np.exp(-0.5 * apart / reach**2)[cdist(features, nodes).argmin(axis=1)] + 1e-12
        nodes = pull.T @ features / pull.sum(axis=0)[:, None]
    return np.asarray(nodes)


def _membership(features: Floats, nodes: Floats) -> Floats:
    """Share each of (n, 16) among its nearest nodes."""
    return np.asarray(softmax(-cdist(features, nodes, "sqeuclidean") / 4, axis=1))
