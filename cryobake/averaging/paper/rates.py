"""Precision and recall of weights and of threshold cuts (equations 24 and 25)."""

import numpy as np

from cryobake.arrays import Floats, Mask
from cryobake.averaging.wiener import divide


def precision_recall(weights: Floats, is_inlier: Mask) -> Floats:
    """Return equation 25 as (..., 2), for (..., n) weights. With no weight at all, both are 0."""
    share = divide(weights, weights.sum(axis=-1, keepdims=True)) * is_inlier
    inliers = is_inlier.sum(axis=-1, keepdims=True)
    return np.stack([share.sum(axis=-1), np.minimum(share, 1 / inliers).sum(axis=-1)], axis=-1)


def sweep(scores: Floats, is_inlier: Mask, thresholds: Floats) -> Floats:
    """Return equation 24 as (..., thresholds, 2), keeping the (..., n) scores that reach each."""
    kept = scores[..., None, :] >= thresholds[:, None]
    true = (kept & is_inlier[..., None, :]).sum(axis=-1)
    rates = divide(true, kept.sum(axis=-1)), true / is_inlier.sum(axis=-1)[..., None]
    return np.stack(rates, axis=-1)


def best_threshold(swept: Floats) -> int:
    """Return the place of the threshold with the best F1 in a (trials, thresholds, 2) sweep."""
    precision, recall = swept.mean(axis=0).T
    return int(divide(precision * recall, precision + recall).argmax())
