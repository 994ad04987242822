"""The paper's integrals. Lengths are in units of the noise's standard deviation.

An image has p pixels, and its component along the projection theta is s |theta| plus noise, with
the amplitude factor s uniform in 1 ± spread. The SNR in dB is 10 log10(|theta|² / p).
"""

import numpy as np
from scipy.special import gammaincinv, ndtr

from cryobake.arrays import Floats
from cryobake.averaging.estimators.w_estimator import BETA

_NODES = 400


def consistency_ratio(snr_db: float, pixels: int, spread: float, beta: float = BETA) -> float:
    """Return |T| / |theta| for endless inliers (equation 13, Fig. 2)."""
    norm, along, density = _along_theta(snr_db, pixels, spread)
    squares = _across_squares(pixels - 1, beta, (np.arange(_NODES) + 0.5) / _NODES)
    weight = density * np.mean(np.abs(along) / np.sqrt(along**2 + squares[:, None]), axis=0)
    return float(weight @ along / weight.sum() / norm)


def influence_bound(snr_db: float, pixels: int, beta: float, spread: float = 0.5) -> float:
    """Return B of Appendix B (Fig. 3). Below 1, the influence function exists."""
    norm, along, density = _along_theta(snr_db, pixels, spread)
    across = np.linspace(-8, 8, _NODES // 2)
    normal = np.exp(-(across**2) / 2)
    mass = np.outer(density, normal / normal.sum() * np.exp(-beta * across**2))
    y1, yj = along[:, None], np.abs(across)
    above = (np.sign(y1) * yj * (1 + 2 * beta * np.abs(y1) * yj) * mass).sum() / norm
    covered = ndtr(np.linspace(0, 5, 26))  # of the other pixels' distribution, by r_max
    below = max(
        share * (np.abs(y1) * mass / np.sqrt(y1**2 + yj**2 + square)).sum()
        for share, square in zip(covered, _across_squares(pixels - 2, beta, covered), strict=True)
    )
    return float(above / below)


def _along_theta(snr_db: float, pixels: int, spread: float) -> tuple[float, Floats, Floats]:
    """Return |theta|, values of the component along it, and their probabilities."""
    norm = float(np.sqrt(pixels * 10 ** (snr_db / 10)))
    low, high = (1 - spread) * norm, (1 + spread) * norm
    along = np.linspace(low - 8, high + 8, _NODES)
    density = ndtr(along - low) - ndtr(along - high)
    return norm, along, density / density.sum()


def _across_squares(pixels: int, beta: float, quantiles: Floats) -> Floats:
    """Return quantiles of r², under the density exp(-(beta + 1/2) r²) r^(pixels - 1)."""
    return np.asarray(gammaincinv(pixels / 2, quantiles) / (beta + 0.5))
