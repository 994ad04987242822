"""Finds the particle's views and what is typical of their peaks, with examples or without."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import pdtr

from cryobake.arrays import Floats, Mask, Pixels, Points
from cryobake.errors import InputError
from cryobake.parallel import thread_map
from cryobake.picking.auto.candidates import Candidates, find_candidates
from cryobake.picking.auto.detector import Detector, detector_of, is_compact
from cryobake.picking.auto.harmonics import DIAMETER, RADIUS, expand
from cryobake.picking.auto.scene import Scene
from cryobake.picking.auto.search import compress
from cryobake.picking.auto.taste import learn_taste
from cryobake.picking.auto.threshold import excess, noise_ceiling
from cryobake.picking.auto.views import learn_views, likeness, round_view
from cryobake.picking.seeds import seed_shapes
from cryobake.progress import Progress

_VIEWS = 5
_RIVALS = 3
_SURE = 3.5
"""By how many σ candidates must outnumber decoys, before anything is learnt from them."""
_SAME_PARTICLE = 0.45 * DIAMETER
_SURPRISE_NEEDED = (0.45, 0.65, 0.8, 0.95), (0.7, 4, 7, 50)
"""To reject a view, by its correlation with one that is taken: −log of the chance that so few
examples fall on it by accident."""


class Knowledge(NamedTuple):
    """The outcome of teaching."""

    templates: Pixels
    detector: Detector
    taste: Floats | None = None


def teach_itself(
    scenes: Sequence[Scene], references: Pixels | None, rng: np.random.Generator, progress: Progress
) -> Knowledge:
    """Start from (n, SIDE, SIDE) `references` or, without any, from the best disc or ring."""
    shapes = expand(seed_shapes(DIAMETER, RADIUS))
    if references is None:
        trials = [_try_shape(scenes, shape[None]) for shape in shapes]
        templates = max(trials, key=lambda trial: trial[0])[1]
    else:
        templates = expand(references)
    found = _search(scenes, templates)
    chosen = _outstanding(found)
    if sum(rows.sum() for rows in chosen) < 3:
        return _knowing_nothing(templates)
    detector = detector_of(found, chosen, np.ones(len(templates), bool))
    for done in (0.4, 0.7):
        progress(done, "Teaching")
        centres = _centres(found, _accepted(found, detector, chosen))
        templates = learn_views(scenes, centres, _VIEWS, rng)
        found = _search(scenes, templates)
        chosen = _rows_at(found, centres)
        detector = _settle(found, chosen, np.ones(len(templates), bool))
    return Knowledge(templates, detector)


def teach_by_example(
    scenes: Sequence[Scene],
    examples: Sequence[Points],
    rng: np.random.Generator,
    progress: Progress,
) -> Knowledge:
    """Learn the examples' views, then better ones and their rivals from all that those find."""
    templates = learn_views(scenes, examples, _VIEWS - 1, rng, recentre=False)
    found = _search(scenes, templates)
    detector = _settle(found, _rows_at(found, examples), np.ones(len(templates), bool))
    for done, rivals in (0.3, _RIVALS), (0.6, 1):
        progress(done, "Teaching")
        pairs = zip(found, _rows_at(found, examples), strict=True)
        centres = _centres(found, [rows | _worth_a_view(each, detector) for each, rows in pairs])
        templates = learn_views(scenes, centres, rivals, rng, known=templates)
        found = _search(scenes, templates)
        marked = _rows_at(found, examples)
        wanted = _wanted_views(templates, found, marked, _rows_at(found, centres))
        detector = _settle(found, marked, wanted)
    detector = detector.admitting(found, marked)
    verdicts = [detector.verdicts(each) for each in found]
    return Knowledge(templates, detector, learn_taste(found, verdicts, marked))


def _worth_a_view(found: Candidates, detector: Detector) -> Mask:
    """Choose the particles, and whatever else is no noise: another view may match only weakly."""
    verdicts = detector.verdicts(found)
    is_something = (verdicts.margin > 0) | (found.z > noise_ceiling(found.decoys))
    return is_something & verdicts.whole & (verdicts.clean | ~verdicts.wanted)


def _search(scenes: Sequence[Scene], templates: Pixels) -> list[Candidates]:
    bank = compress(templates)
    return list(thread_map(lambda scene: find_candidates(scene, bank), scenes))


def _try_shape(scenes: Sequence[Scene], shape: Pixels) -> tuple[float, Pixels]:
    """Average what a shape finds, and return how much that mean explains, and the mean."""
    found = _search(scenes, shape)
    patches = [each.patches[rows] for each, rows in zip(found, _outstanding(found), strict=True)]
    if sum(map(len, patches)) < 3:
        return 0, shape
    mean = round_view(np.concatenate(patches))
    found = _search(scenes, mean)
    z = np.concatenate(
        [each.z[rows] for each, rows in zip(found, _outstanding(found), strict=True)]
    )
    if len(z) < 3:
        return 0, shape
    decoys = np.concatenate([each.decoys for each in found])
    # The median, so that a few strong contaminants do not outweigh many faint particles.
    return float((len(z) - np.sum(decoys >= z.min())) * np.median(z) ** 2), mean


def _outstanding(found: Sequence[Candidates]) -> list[Mask]:
    """Choose the candidates that noise does not account for."""
    z = np.concatenate([each.z[is_compact(each)] for each in found])
    decoys = np.concatenate([each.decoys for each in found])
    least, sureness = excess(z, decoys)
    if sureness < _SURE:
        least = max(noise_ceiling(decoys), decoys.max(initial=0))
    return [(each.z >= least) & is_compact(each) for each in found]


def _knowing_nothing(templates: Pixels) -> Knowledge:
    """Return what picks only those peaks that stand well clear of the noise."""
    wanted = np.ones(len(templates), bool)
    return Knowledge(templates, Detector(np.array([9.0, 2.0]), np.zeros(5), np.ones(5), wanted))


def _settle(found: Sequence[Candidates], particles: Sequence[Mask], wanted: Mask) -> Detector:
    """Describe the particles known, and then all that this description accepts."""
    if not any(rows.any() for rows in particles):
        raise InputError("nothing like a particle lies at the examples; is the diameter right?")
    first = detector_of(found, particles, wanted)
    return detector_of(found, _accepted(found, first, particles), wanted)


def _accepted(
    found: Sequence[Candidates], detector: Detector, otherwise: Sequence[Mask]
) -> Sequence[Mask]:
    accepted = [detector.verdicts(each).accepted for each in found]
    return accepted if sum(rows.sum() for rows in accepted) >= 3 else otherwise


def _centres(found: Sequence[Candidates], chosen: Sequence[Mask]) -> list[Points]:
    """Return the chosen centres, without those whose patches run over the edge if others remain."""
    pairs = list(zip(found, chosen, strict=True))
    inland = [each.xy[rows & (each.rim_px >= RADIUS)] for each, rows in pairs]
    return inland if sum(map(len, inland)) >= 10 else [each.xy[rows] for each, rows in pairs]


def _rows_at(found: Sequence[Candidates], centres: Sequence[Points]) -> list[Mask]:
    """Mark the strongest candidate that is near each of the centres."""
    marked = []
    for each, xy in zip(found, centres, strict=True):
        rows = np.zeros(len(each.xy) + 1, bool)  # the last stands for none
        near = KDTree(each.xy).query(xy, [1, 2, 3], distance_upper_bound=_SAME_PARTICLE)[1]
        rows[near.min(axis=1)] = True
        marked.append(rows[:-1])
    return marked


def _wanted_views(
    templates: Pixels, found: Sequence[Candidates], marked: Sequence[Mask], strong: Sequence[Mask]
) -> Mask:
    """Reject the views that the examples pass over, unless they resemble one that is taken."""
    taken, offered = (
        np.bincount(
            np.concatenate([each.view[rows] for each, rows in zip(found, chosen, strict=True)]),
            minlength=len(templates),
        )
        for chosen in (marked, strong)
    )
    expected = offered * taken.sum() / max(offered.sum(), 1)
    wanted = taken >= 0.3 * expected
    surprise = -np.log(pdtr(taken, expected) + 1e-300)
    resemblance = likeness(templates, templates[wanted])
    return np.asarray(wanted | (surprise < np.interp(resemblance, *_SURPRISE_NEEDED)))
