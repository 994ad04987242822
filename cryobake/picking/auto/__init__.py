"""The default picker: templates that it learns itself, and a threshold for each micrograph.

A field is cleared of rims and carbon and whitened (`scene`), and searched with every turn of a few
views (`search`, `candidates`). Its peaks are parted from noise and junk (`threshold`, `detector`)
and, where examples allow, weighed as the user would (`taste`). `teaching` learns all of that.
"""

import numpy as np

from cryobake.arrays import Pixels, Points
from cryobake.parallel import thread_map
from cryobake.picking.auto import taste
from cryobake.picking.auto.candidates import find_candidates
from cryobake.picking.auto.detector import Detector
from cryobake.picking.auto.harmonics import DIAMETER, SIDE
from cryobake.picking.auto.scene import prepare
from cryobake.picking.auto.search import compress
from cryobake.picking.auto.teaching import teach_by_example, teach_itself
from cryobake.picking.field import Field
from cryobake.picking.peaks import Peaks
from cryobake.picking.projections import reference_views
from cryobake.picking.protocol import Arrays, Learnt, Lesson
from cryobake.progress import Progress

_STUDIED_AREA = 2500 * DIAMETER**2
_MARKED_AREA = 6 * _STUDIED_AREA


def teach(lesson: Lesson, progress: Progress) -> Learnt:
    """Learn from the examples, or else from the fields alone."""
    images, examples = _studied(lesson)
    scenes = list(thread_map(prepare, images))
    rng = np.random.default_rng(lesson.options.seed)
    if lesson.has_examples:
        known = teach_by_example(scenes, examples, rng, progress)
    else:
        views = None if lesson.references is None else reference_views(lesson.references, SIDE)
        known = teach_itself(scenes, views, rng, progress)
    arrays = {"templates": known.templates} | known.detector._asdict()
    return Learnt(arrays if known.taste is None else arrays | {"taste": known.taste}, 0.0)


def find(field: Field, arrays: Arrays) -> Peaks:
    """Score by the log-odds of being a wanted particle."""
    found = find_candidates(prepare(field.pixels), compress(arrays["templates"]))
    verdicts = Detector(*(arrays[name] for name in Detector._fields)).verdicts(found)
    if "taste" in arrays:
        return Peaks(found.xy, taste.log_odds(arrays["taste"], found, verdicts))
    return Peaks(found.xy, verdicts.log_odds)


def _studied(lesson: Lesson) -> tuple[list[Pixels], list[Points]]:
    """Take the fields with examples whole, and the middles of the others until there is enough."""
    images, examples, area = [], [], 0
    for done, (field, xy) in enumerate(zip(lesson.fields, lesson.examples, strict=True)):
        if area >= (_MARKED_AREA if len(xy) else _STUDIED_AREA):
            break
        share = (_STUDIED_AREA - area) / (len(lesson.fields) - done)
        side = max(20 * DIAMETER, int(max(share, 0) ** 0.5))
        images.append(field.pixels if len(xy) else field.middle(side).pixels)
        examples.append(xy)
        area += images[-1].size
    return images, examples
