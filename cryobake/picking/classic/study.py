"""What each of the ten is taught from: a few filtered fields, and particles known to be in them.

Where the user gave no examples, or only a handful, correlation finds some to stand in for them.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Self, TypeAlias

import numpy as np
from scipy.spatial import KDTree

from cryobake.arrays import Floats, Indices, Pixels, Points
from cryobake.errors import InputError
from cryobake.parallel import thread_map
from cryobake.picking.classic.correlation import bank, correlation_peaks
from cryobake.picking.classic.preparation import band_passed
from cryobake.picking.classic.references import as_imaged, representatives
from cryobake.picking.classic.thresholds import (
    allowed_range,
    cutoff_from_decoys,
    cutoff_from_examples,
    within,
)
from cryobake.picking.classic.views import align, learn_views
from cryobake.picking.classic.windows import normalised, window_side
from cryobake.picking.field import Field
from cryobake.picking.peaks import Peaks, distance_to, thinned
from cryobake.picking.projections import reference_views
from cryobake.picking.protocol import Lesson
from cryobake.picking.seeds import seed_shapes
from cryobake.progress import Progress

Found: TypeAlias = Sequence[Peaks]
"""The candidates in each image of a `Study`."""

_ENOUGH_EXAMPLES = 400
_ENOUGH_AREA = 1000  # in squared diameters
_UNMARKED_SIDE = 20  # in diameters: only the middle of a field without examples is studied
_HANDFUL = 10
_MOST_REFERENCES = 12
_SAME_PARTICLE = 0.35  # in diameters


@dataclass(frozen=True, eq=False)
class Study:
    """A `Lesson` cut down to what is enough, with examples in any case."""

    fields: Sequence[Field]
    images: Sequence[Pixels]
    """The fields, as the picker filters them."""
    examples: Sequence[Points]
    references: Pixels | None
    """(views, side, side) class means or projections, if the user gave any."""
    progress: Progress
    _steps: Iterable[int] = field(default_factory=count)

    @classmethod
    def of(
        cls, lesson: Lesson, progress: Progress, prepare: Callable[[Field], Pixels] = band_passed
    ) -> Self:
        """Choose fields from the lesson, and `prepare` them."""
        fields, examples = _enough(lesson)
        side = window_side(lesson.diameter_px)
        views = None if lesson.references is None else reference_views(lesson.references, side)
        study = cls(fields, [band_passed(each) for each in fields], examples, views, progress)
        if sum(map(len, examples)) < _HANDFUL:
            study = study._with_more_examples()
        return study if prepare is band_passed else replace(study, images=[*map(prepare, fields)])

    @property
    def diameter_px(self) -> int:
        """The particle's diameter in the images."""
        return self.fields[0].diameter_px

    @property
    def side(self) -> int:
        """The side of a window."""
        return window_side(self.diameter_px)

    def tick(self) -> None:
        """Report that one more of an unknown number of steps is done."""
        self.progress(1 - 0.97 ** next(iter(self._steps)), "Teaching")

    def views(self, most: int = 3) -> Pixels:
        """Return at most `most` means of the examples, or else the references that they show."""
        self.tick()
        if self.references is None:
            return learn_views(self.images, self.examples, self.side, most)
        positions = thinned(self.examples)
        views = representatives(self.references, self.references, 2 * _MOST_REFERENCES)
        aligned = align(self.images, positions, views, 2)
        aligned = align(self.images, positions, as_imaged(views, aligned), 2)
        most = 1 if most == 1 else _MOST_REFERENCES
        return representatives(as_imaged(views, aligned), aligned.windows, most)

    def search(self, find: Callable[[Pixels], Peaks]) -> Found:
        """Return the candidates in every image."""
        return list(thread_map(find, self.images, lambda *_: self.tick()))

    def example_rows(self, found: Found) -> Indices:
        """Return the rows that are examples, among all the images' candidates put end to end."""
        rows, start = [], 0
        for peaks, xy in zip(found, self.examples, strict=True):
            distance, nearest = KDTree(peaks.xy).query(xy)
            rows.append(start + np.asarray(nearest)[distance <= _SAME_PARTICLE * self.diameter_px])
            start += len(peaks.xy)
        if not sum(map(len, rows)):
            raise InputError("nothing like a particle lies at the examples; is the diameter right?")
        return np.unique(np.concatenate(rows))

    def threshold(self, found: Found) -> float:
        """Return the score that parts particles from the rest."""
        scores = all_scores(found)
        return cutoff_from_examples(scores, scores[self.example_rows(found)])

    def screen(
        self, found: Found, measure: Callable[[Pixels, Peaks], Floats]
    ) -> tuple[Floats, Found]:
        """Return the examples' range of some (n, measures), and the candidates within it."""
        measures = [measure(*each) for each in zip(self.images, found, strict=True)]
        limits = allowed_range(np.concatenate(measures)[self.example_rows(found)])
        return limits, [p.take(within(m, limits)) for p, m in zip(found, measures, strict=True)]

    def accepted(self, found: Found) -> list[Points]:
        """Return the positions of the candidates that reach the `threshold`."""
        threshold = self.threshold(found)
        return [peaks.xy[peaks.score >= threshold] for peaks in found]

    def matches(self, views: Pixels) -> Found:
        """Return the peaks of every image's local correlation with any turn of `views`."""
        arrays = bank(views)
        return self.search(lambda image: correlation_peaks(image, arrays, self.diameter_px))

    def _with_more_examples(self) -> Self:
        """Add whatever matches the particle better than matches do in the inverted fields."""
        first = self
        if not any(map(len, self.examples)):
            first = replace(self, examples=self._best_matches())
        views = first.views()
        found, decoys = self.matches(views), self.matches(-views)
        threshold = cutoff_from_decoys(all_scores(found), all_scores(decoys))
        if threshold is None:
            return first
        extended = []
        for peaks, xy in zip(found, self.examples, strict=True):
            new = distance_to(peaks.xy, xy) > _SAME_PARTICLE * self.diameter_px
            extended.append(np.concatenate([xy, peaks.xy[new & (peaks.score >= threshold)]]))
        return replace(self, examples=extended)

    def _best_matches(self) -> list[Points]:
        """Return the best few matches with the references or, without any, with discs and rings."""
        if self.references is None:
            views = normalised(seed_shapes(self.diameter_px, self.side // 2))
        else:
            views = representatives(self.references, self.references, _MOST_REFERENCES)
        found = self.matches(views)
        scores = np.sort(all_scores(found))
        if not len(scores):
            raise InputError("the micrographs are blank, or too small to hold a particle")
        least = scores[-max(1, len(scores) // 30)]
        return [peaks.xy[peaks.score >= least] for peaks in found]


def all_scores(found: Found) -> Floats:
    """Return the scores of all the images' candidates, put end to end."""
    return np.concatenate([peaks.score for peaks in found])


def _enough(lesson: Lesson) -> tuple[list[Field], list[Points]]:
    """Take fields until they hold enough examples, and then until they cover enough ground."""
    fields: list[Field] = []
    examples: list[Points] = []
    for each, xy in zip(lesson.fields, lesson.examples, strict=True):
        area = sum(taken.pixels.size for taken in fields) / lesson.diameter_px**2
        if len(xy) and sum(map(len, examples)) < _ENOUGH_EXAMPLES:
            fields.append(each)
            examples.append(xy)
        elif not len(xy) and area < _ENOUGH_AREA:
            fields.append(each.middle(_UNMARKED_SIDE * lesson.diameter_px))
            examples.append(xy)
    return fields, examples
