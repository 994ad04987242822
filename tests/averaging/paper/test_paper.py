import re

import numpy as np
import pytest

from cryobake.averaging.orientations import spread_angles
from cryobake.averaging.paper import theory
from cryobake.averaging.paper.common_lines import CommonLines
from cryobake.averaging.paper.experiments import TABLE_I, TABLE_II
from cryobake.averaging.paper.options import ReproduceOptions
from cryobake.averaging.paper.rates import precision_recall, sweep
from cryobake.averaging.paper.trials import Laboratory
from cryobake.simulation import phantoms

IS_INLIER = np.array([True, True, False, False])


def laboratory(repeats):
    return Laboratory(
        phantoms.globular_particle(64), 3.0, ReproduceOptions(repeats=repeats, seed=1)
    )


def test_rates_by_hand():
    assert precision_recall(np.array([6.0, 2, 2, 0]), IS_INLIER) == pytest.approx([0.8, 0.7])
    swept = sweep(np.array([0.9, 0.2, 0.5, 0.1]), IS_INLIER, np.array([0.2, 0.6, 1]))
    np.testing.assert_allclose(swept, [[2 / 3, 1], [1, 0.5], [0, 0]])


def draw(snr_db, pixels, count=400_000):
    """Return |theta|, and inliers' components along it, along one other axis, and the rest's r²."""
    rng, norm = np.random.default_rng(0), np.sqrt(pixels * 10 ** (snr_db / 10))
    along = norm * rng.uniform(0.5, 1.5, count) + rng.standard_normal(count)
    return norm, along, rng.standard_normal(count), rng.chisquare(pixels - 2, count)


@pytest.mark.parametrize("snr_db", [-18, 0])
def test_the_integrals_against_sampling(snr_db):
    norm, y1, yj, rest = draw(snr_db, 5000)
    common = np.exp(-1e-5 * (yj**2 + rest)) / np.sqrt(y1**2 + yj**2 + rest)
    weights = np.abs(y1) * common
    ratio = theory.consistency_ratio(snr_db, 5000, 0.5)
    assert ratio == pytest.approx(np.average(y1, weights=weights) / norm, abs=0.002)
    assert 1 < ratio < 1.1
    # |H| itself, from Appendix B. Bounding |yj| / |y| by 1 costs a factor of about 0.8 |y|.
    h = (np.sign(y1) * yj**2 * (1 + 2e-5 * y1**2) * common).sum() / weights.sum() / norm
    bound = theory.influence_bound(snr_db, 5000, 1e-5)
    assert h < bound < 1
    assert bound == pytest.approx(0.8 / norm / np.mean(weights / common / np.hypot(y1, 70.7)), 0.1)


def test_projections_of_one_map_share_their_common_lines():
    volume, angles_deg = phantoms.solid_particle(32), spread_angles(20, hemisphere=True)
    angles_deg[:, 2] = np.random.default_rng(0).uniform(0, 360, 20)
    views = phantoms.project(volume, angles_deg)
    lines = CommonLines(angles_deg[5], np.delete(views, 5, 0), np.delete(angles_deg, 5, 0))
    scores = lines.correlations(views)
    assert scores[5] > 0.999 > np.delete(scores, 5).max()


def test_an_outliers_influence_vanishes_only_for_the_robust_methods():
    influence = laboratory(2).influence(-16, np.array([0.16, 0.004]))
    assert influence.pop("mean") == pytest.approx([6.2, 250], rel=0.03)
    for ordinary, loud in influence.values():
        assert loud < ordinary / 4


def test_the_error_of_a_mean_of_inliers_is_the_noise_over_their_number():
    errors = laboratory(4).errors_by_ring(-16, 0, {"mean": np.ones((4, 1, 30))})
    assert errors["mean"][8:].mean() == pytest.approx(1 / 30, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("percentage", "snr_db"), TABLE_II)
def test_table_ii(percentage, snr_db):
    trials = laboratory(40).multiple_ctfs(snr_db, percentage / 100)
    for method in ("wme", "wme(s)"):
        printed = re.findall(r"[\d.]+", TABLE_II[percentage, snr_db][method])
        expected = [float(number) for number in printed[::2]]
        assert trials.rates(method).mean(axis=0) == pytest.approx(expected, abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("snr_db", TABLE_I)
def test_table_i(snr_db):
    trials = laboratory(100).single_ctf(snr_db, 0.45)
    assert trials.rates("wme").std(axis=0) == pytest.approx(TABLE_I[snr_db]["wme"], abs=0.02)
    assert trials.threshold("cc") == pytest.approx(TABLE_I[snr_db]["threshold"], abs=0.03)
