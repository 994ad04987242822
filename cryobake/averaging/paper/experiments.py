"""Every experiment of the paper that needs no data of its authors', with their results."""

from dataclasses import dataclass

import numpy as np

from cryobake.averaging.paper.trials import Laboratory, Results, Trials
from cryobake.progress import Progress, silent

SINGLE_SNRS_DB = (-8, -16)
OUTLIER_PERCENTAGES = tuple(range(10, 50, 5))
INFLUENCE_CORRELATIONS = np.geomspace(1, 0.003, 25)

TABLE_I = {
    -8: {"threshold": 0.27, "cc": (0.07, 0.04), "wme": (0.03, 0.02)},
    -16: {"threshold": 0.18, "cc": (0.09, 0.08), "wme": (0.04, 0.03)},
}
"""By SNR: the paper's best cc threshold, and its standard deviations of precision and recall."""

TABLE_II = {
    (10, -7): {
        "cc": "0.98 (0.02) / 0.91 (0.05)",
        "wme(s)": "0.97 (0.01) / 0.89 (0.01)",
        "wme": "0.97 (0.01) / 0.89 (0.01)",
    },
    (10, -15): {
        "cc": "0.96 (0.03) / 0.88 (0.06)",
        "wme(s)": "0.96 (0.01) / 0.86 (0.02)",
        "wme": "0.96 (0.01) / 0.87 (0.02)",
    },
    (40, -7): {
        "cc": "0.86 (0.07) / 0.82 (0.06)",
        "wme(s)": "0.84 (0.03) / 0.83 (0.02)",
        "wme": "0.84 (0.02) / 0.83 (0.02)",
    },
    (40, -15): {
        "cc": "0.78 (0.07) / 0.80 (0.08)",
        "wme(s)": "0.80 (0.03) / 0.78 (0.03)",
        "wme": "0.81 (0.03) / 0.78 (0.03)",
    },
}
"""By outlier percentage and SNR: the paper's precision and recall, with standard deviations."""


@dataclass(frozen=True)
class Findings:
    """The simulations' results."""

    by_snr: dict[int, Trials]
    """One CTF and 45% outliers: Table I, Figs. 7 and 10."""
    by_percentage: dict[int, Trials]
    """One CTF at -16 dB: Fig. 8."""
    five_ctfs: dict[tuple[int, int], Trials]
    """By the keys of `TABLE_II`: that table and Fig. 15."""
    errors: Results
    """By ring: Fig. 9."""
    influence: Results
    """At each of `INFLUENCE_CORRELATIONS`."""


def run_experiments(laboratory: Laboratory, progress: Progress = silent) -> Findings:
    """Run them all."""
    by_snr, by_percentage, five_ctfs = {}, {}, {}
    for done, snr_db in enumerate(SINGLE_SNRS_DB):
        progress(0.1 * done, "One CTF")
        by_snr[snr_db] = laboratory.single_ctf(snr_db, 0.45, common_lines=True)
    for done, percentage in enumerate(OUTLIER_PERCENTAGES):
        progress(0.2 + 0.04 * done, "One CTF")
        by_percentage[percentage] = laboratory.single_ctf(-16, percentage / 100)
    for done, (percentage, snr_db) in enumerate(TABLE_II):
        progress(0.52 + 0.11 * done, "Five CTFs")
        five_ctfs[percentage, snr_db] = laboratory.multiple_ctfs(snr_db, percentage / 100)

    noisy = by_snr[-16]
    cuts = {
        f"cc at {cut:.3f}": (noisy.scores["cc"] >= cut).astype(float)
        for cut in noisy.threshold("cc") + np.array([-0.02, 0, 0.02])
    }
    weights = {"mean": np.ones_like(noisy.is_inlier)} | cuts | noisy.weights
    errors = laboratory.errors_by_ring(-16, 0.45, weights | {"inliers alone": noisy.is_inlier})
    influence = laboratory.influence(-16, INFLUENCE_CORRELATIONS)
    return Findings(by_snr, by_percentage, five_ctfs, errors, influence)
