from dataclasses import replace

import numpy as np
import pytest

from cryobake import Particles
from cryobake.averaging.evidence import report_of
from cryobake.averaging.paper.rates import precision_recall
from cryobake.averaging.paper.trials import FIVE_DEFOCI
from cryobake.averaging.results import FLAGS
from cryobake.simulation.particles import Design, Specimen, simulate_particles
from cryobake.simulation.phantoms import globular_particle
from tests.support.class_means import METHODS, averaged, correlations, simulated

ROBUST = ("w-estimator", "mixture")


@pytest.fixture(scope="module")
def globular():
    return Specimen.of(globular_particle(64))


def table_ii_stacks(specimen, outliers, repeats):
    design = Design(150, snr=10**-1.5, outlier_fraction=outliers, defoci_angstrom=FIVE_DEFOCI)
    return [simulate_particles(specimen, design, 500 + seed) for seed in range(repeats)]


def error_against_plain_mean(stacks):
    results = [(averaged(one.particles, "mixture"), one.projections) for one in stacks]
    errors = [[(means - truth).var() for means in (r.means, r.plain_means)] for r, truth in results]
    return np.divide(*np.sum(errors, axis=0))


@pytest.mark.parametrize("with_ctfs", [False, True])
def test_exact_is_the_fixed_point_of_the_papers_equations(with_ctfs):
    particles = simulated(40, 31, outlier_fraction=0.3, defoci_angstrom=FIVE_DEFOCI).particles
    particles.images[0] *= 3  # so that the exponential matters
    kx, ky = np.meshgrid(*[np.fft.fftfreq(31, 4.0)] * 2)
    ctfs = particles.ctfs.at(kx, ky) if with_ctfs else np.ones((40, 31, 31))
    x, weights = particles.load().astype(float), np.ones(40)
    for _ in range(100):
        mean = np.tensordot(weights, ctfs * np.fft.fft2(x), 1) / np.tensordot(weights, ctfs**2, 1)
        t = np.fft.ifft2(ctfs * mean).real
        xt, xx, tt = ((a * b).sum(axis=(1, 2)) for a, b in ((x, t), (x, x), (t, t)))
        weights = np.abs(xt) / np.sqrt(xx * tt) * np.exp(-1e-5 * (xx - xt**2 / tt))  # sigma is 1

    result = averaged(particles if with_ctfs else replace(particles, ctfs=None), exact=True)
    # The noise level is estimated, and the loud image raises it by a tenth or so.
    np.testing.assert_allclose(result.weights, weights / weights.max(), rtol=0.03)
    expected = np.fft.ifft2(mean).real
    np.testing.assert_allclose(result.means[0], expected, atol=0.005 * np.ptp(expected))


@pytest.mark.parametrize("repeats", [5, pytest.param(100, marks=pytest.mark.slow)])
def test_rates_on_table_iis_hardest_design(globular, repeats):
    stacks = table_ii_stacks(globular, 0.4, repeats)

    def rates(method, **options):
        weights = np.stack([averaged(one.particles, method, **options).weights for one in stacks])
        return precision_recall(weights, np.stack([one.is_inlier for one in stacks])).mean(axis=0)

    assert rates("w-estimator") == pytest.approx([0.81, 0.78], abs=0.04)
    assert rates("w-estimator", exact=True) == pytest.approx([0.81, 0.78], abs=0.04)
    assert rates("mixture").min() >= 0.96


@pytest.mark.parametrize("repeats", [5, pytest.param(100, marks=pytest.mark.slow)])
def test_mixture_costs_little_without_outliers(globular, repeats):
    assert error_against_plain_mean(table_ii_stacks(globular, 0, repeats)) <= 1.05


@pytest.mark.parametrize("count", [2, 4, 10])
def test_mixture_does_not_thin_out_a_small_clean_class(globular, count):
    stacks = [simulate_particles(globular, Design(count, snr=0.03), seed) for seed in range(12)]
    assert error_against_plain_mean(stacks) <= 1.05


@pytest.mark.parametrize("method", ROBUST)
def test_low_defocus_is_not_a_reason_to_reject(method):
    defoci = (3_000, 10_000, 30_000)
    stack = simulated(300, 64, snr=0.05, outlier_fraction=0.3, defoci_angstrom=defoci)
    result = averaged(stack.particles, method)
    near_focus = stack.particles.ctfs.defocus_angstrom == defoci[0]
    assert result.kept[near_focus & stack.is_inlier].mean() >= 0.95
    assert result.kept[~stack.is_inlier].mean() < 0.3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e9, 0), (1, 300), (-1, 0)])
def test_the_grey_scale_does_not_matter(method, factor, offset):
    particles = simulated(outlier_fraction=0.3, snr=0.1).particles
    before = averaged(particles, method)
    after = averaged(replace(particles, images=particles.images * factor + offset), method)
    np.testing.assert_allclose(after.weights, before.weights, atol=2e-3)
    np.testing.assert_allclose(after.means / factor, before.means, atol=2e-3 * np.ptp(before.means))


@pytest.mark.parametrize("method", METHODS)
def test_blank_and_non_finite_images_get_no_weight_and_are_reported(method):
    stack = simulated(turned=True)
    images = stack.particles.images
    images[3], images[5], images[7, 0, 0], images[9, 4, 4] = 0, 7, np.nan, -np.inf
    result = averaged(stack.particles, method)
    assert np.flatnonzero(result.flags).tolist() == [3, 5, 7, 9]
    assert not result.weights[[3, 5, 7, 9]].any()
    assert correlations(result.means, stack.projections).min() > 0.95
    report = report_of(result)
    assert report.flagged == {"blank": 2, "non-finite": 2, "inverted": 0}
    assert "Non-finite images, given weight 0: particle 8, 10." in report.notes


@pytest.mark.parametrize("method", ROBUST)
def test_an_inverted_image_is_flagged_and_not_kept(method):
    particles = simulated(amplitude_spread=0).particles
    particles.images[4] *= -1
    result = averaged(particles, method)
    assert np.flatnonzero(result.flags == FLAGS.index("inverted")).tolist() == [4]
    assert np.flatnonzero(~result.kept).tolist() == [4]
    assert (result.weights[4] > 0.5) == (method == "w-estimator")  # equation 6 has no sign


@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize("loudness", [10, 1e3, 1e6])
def test_one_loud_image_cannot_take_over(method, loudness):
    stack = simulated()
    stack.particles.images[0] = loudness * np.random.default_rng(0).standard_normal((32, 32))
    result = averaged(stack.particles, method)
    assert not result.kept[0]
    assert correlations(result.means, stack.projections).min() > 0.97


@pytest.mark.parametrize("method", METHODS)
def test_identical_noise_free_images_give_themselves(method):
    image = simulated(1).projections
    result = averaged(Particles.of(np.repeat(image, 6, axis=0)), method)
    np.testing.assert_allclose(result.means, image, atol=1e-4)
    assert result.kept.all()


def test_cc_keeps_what_reaches_its_threshold():
    images = simulated(outlier_fraction=0.4).particles.load().reshape(60, -1)
    mean = images.mean(axis=0)
    cosines = images @ mean / np.linalg.norm(images, axis=1) / np.linalg.norm(mean)
    result = averaged(Particles.of(images.reshape(60, 32, 32)), "cc", cc_threshold=0.4, exact=True)
    assert 0 < result.kept.sum() < 60
    np.testing.assert_array_equal(result.weights, cosines >= 0.4)
