"""Rival templates: the other views and the junk that pass for the particle.

Users mark what they want, so the rivals are learnt from what they left unmarked.
"""

import numpy as np

from cryobake.arrays import Pixels
from cryobake.picking.classic.study import Found, Study, all_scores
from cryobake.picking.classic.views import align, learn_views
from cryobake.picking.classic.windows import best_fit, rotations
from cryobake.picking.peaks import Peaks, distance_to, thinned
from cryobake.picking.protocol import Arrays

_REACH_PX = 2
_MOST_RIVALS = 4
_STOLEN = 0.02
"""A rival that wins more than this share of the examples is the particle itself."""


def learn_rivals(study: Study, found: Found, views: Pixels) -> Pixels:
    """Return every turn of the means of strong candidates that are unlike the examples."""
    examples = thinned(study.examples)
    own = align(study.images, examples, views, _REACH_PX).correlation
    least = 0.7 * np.quantile(all_scores(found)[study.example_rows(found)], 0.1)
    templates, suspects = rotations(views), []
    for image, peaks, marked in zip(study.images, found, study.examples, strict=True):
        xy = peaks.xy[(peaks.score > least) & (distance_to(peaks.xy, marked) > study.side / 3)]
        suspects.append(xy[best_fit(image, xy, templates).correlation < np.quantile(own, 0.1)])
    if sum(map(len, suspects)) < 3:
        return templates[:0]
    study.tick()
    rivals = learn_views(study.images, thinned(suspects, 150), study.side, _MOST_RIVALS)
    stolen = [
        np.mean(align(study.images, examples, rival[None], _REACH_PX).correlation > own)
        for rival in rivals
    ]
    return rotations(rivals[np.array(stolen) <= _STOLEN])


def unrivalled(image: Pixels, peaks: Peaks, arrays: Arrays) -> Peaks:
    """Drop the peaks where one of the `rivals` correlates better than any of the `templates`."""
    if not len(arrays["rivals"]):
        return peaks
    own = best_fit(image, peaks.xy, arrays["templates"], 0).correlation
    return peaks.take(own >= best_fit(image, peaks.xy, arrays["rivals"], 1).correlation)
