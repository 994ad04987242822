"""Learns, from thoroughly picked micrographs, what the user takes and leaves.

A logistic model corrects the detector's log-odds from measures of each candidate. A particle is
marked with a chance that is fitted for each micrograph, so the examples need not be complete.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from cryobake.arrays import Floats, Indices, Mask
from cryobake.picking.auto.candidates import Candidates, sample
from cryobake.picking.auto.detector import Verdicts
from cryobake.picking.auto.harmonics import DIAMETER, expand_at, orders

_THOROUGH = 0.5
"""Who marks fewer than this share of the particles marks the clearest, which says little."""
_LEAST_EXAMPLES = 20
_STIFFNESS = 10.0
"""The precision of the prior on each standardised measure's weight."""
_FAINTEST_MARGIN = -2.0
_SUREST = 3.0
"""Past these log-odds a peak is no noise, and more strength says little of whether it is junk."""
_LENIENCE = 0.3
"""F1 is highest when picks are kept down to a chance of F1 / 2, a little under even odds."""
_REACH = 4.0
"""Measures are clipped to this many standard deviations."""


def learn_taste(
    found: Sequence[Candidates], verdicts: Sequence[Verdicts], marked: Sequence[Mask]
) -> Floats | None:
    """Return (3, measures) means, deviations and weights, or None if the examples are too thin."""
    lessons = [
        (_measures(each, verdict), _prior(verdict), rows, verdict.margin > _FAINTEST_MARGIN)
        for each, verdict, rows in zip(found, verdicts, marked, strict=True)
        if rows.sum() > _THOROUGH * verdict.accepted.sum()
    ]
    if sum(lesson[2].sum() for lesson in lessons) < _LEAST_EXAMPLES:
        return None
    scene = np.concatenate([np.full(len(lesson[1]), i) for i, lesson in enumerate(lessons)])
    measures, prior, labels, rows = map(np.concatenate, zip(*lessons, strict=True))
    mean, sd = measures[labels].mean(axis=0), measures[rows | labels].std(axis=0) + 1e-3
    mean[0], sd[0] = 0, 0.3  # the constant, which is held less stiffly
    weights = _fit(_standard(measures[rows], mean, sd), prior[rows], labels[rows], scene[rows])
    return np.array([mean, sd, weights])


def log_odds(taste: Floats, candidates: Candidates, verdicts: Verdicts) -> Floats:
    """Return the log-odds that the user would take each candidate."""
    mean, sd, weights = taste
    change = _standard(_measures(candidates, verdicts), mean, sd) @ weights
    change = np.where(verdicts.margin > _FAINTEST_MARGIN, change, np.minimum(change, 0))
    return np.asarray(_prior(verdicts) + change + _LENIENCE)


def _prior(verdicts: Verdicts) -> Floats:
    """Turn the detector's vetoes of bulky and cut particles into doubts, for examples to settle."""
    doubt = 3 * np.maximum(verdicts.excess_bulk.max(axis=1), 1)
    odds = np.where(verdicts.clean, verdicts.strength, np.minimum(verdicts.strength, 4) - doubt)
    odds -= 0.9 * np.maximum(odds - _SUREST, 0)
    return np.where(verdicts.wanted, odds - ~verdicts.whole, verdicts.log_odds)


def _standard(measures: Floats, mean: Floats, sd: Floats) -> Floats:
    return np.clip((measures - mean) / sd, -_REACH, _REACH)


def _fit(measures: Floats, prior: Floats, marked: Mask, scene: Indices) -> Floats:
    """Alternate between the chance that each unmarked candidate is a particle and a Newton step."""
    weights, thoroughness = np.zeros(measures.shape[1]), np.full(scene.max() + 1, 0.9)
    stiffness = _STIFFNESS * np.eye(len(weights))
    for _ in range(40):
        chance = expit(prior + measures @ weights)
        overlooked = chance * (1 - thoroughness[scene])
        is_particle = np.where(marked, 1, overlooked / (overlooked + 1 - chance))
        thoroughness = np.bincount(scene, marked) / (np.bincount(scene, is_particle) + 0.1)
        slope = (is_particle - chance) @ measures - stiffness @ weights
        curvature = measures.T * np.maximum(chance * (1 - chance), 0.02) @ measures
        weights += np.linalg.solve(curvature + stiffness, slope)
    return weights


def _measures(candidates: Candidates, verdicts: Verdicts) -> Floats:
    """Return (n, measures) that do not change when a particle is turned; the first is 1."""
    scene, xy = candidates.scene, candidates.xy
    margin, best_z = verdicts.margin, candidates.view_z.max(axis=1)
    inland = cv2.distanceTransform(np.pad(scene.open, 1).astype(np.uint8), cv2.DIST_L2, 3)
    rim = sample(np.asarray(inland, np.float32), xy + 1) / DIAMETER
    others = np.asarray(KDTree(xy[margin > 0]).query(xy, [1, 2])[0])
    nearest = np.where(margin > 0, others[:, 1], others[:, 0]) / DIAMETER
    order = np.repeat(orders(), 2)
    columns = [
        np.ones(len(xy)),
        np.arcsinh(margin),
        np.arcsinh(np.maximum(margin - 1, 0)),
        best_z - candidates.z,
        candidates.view_z - best_z[:, None],
        verdicts.clean,
        verdicts.whole,
        verdicts.excess_bulk,
        np.maximum(verdicts.excess_bulk, 0),
        candidates.ridge,
        np.exp(-rim[:, None] / [0.2, 0.5, 1.2]),
        np.exp(-((nearest[:, None] / [0.75, 1.1]) ** 2)),
    ]
    for patches in candidates.patches, expand_at(np.clip(scene.flat, -5, 5), xy):
        power = patches**2 @ (order[:, None] == np.unique(order))
        columns += [patches[:, order == 0][:, ::2], np.sqrt(power)]
    return np.column_stack(columns)
