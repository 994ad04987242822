import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from cryobake import Ctfs, InputError, LimitError, Particles, average, read_particles
from cryobake.averaging import members
from cryobake.averaging.evidence import report_of, resolution_px
from cryobake.averaging.gallery import thumbnails
from cryobake.averaging.results import merge_parts, save_part
from cryobake.averaging.sums import weighted_sums, wiener_term
from tests.support.class_means import METHODS, averaged, correlations, filtered, posed, simulated
from tests.support.particle_files import write_stack


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("box", [32, 45, 131])
def test_means_recover_the_projections_on_their_grey_scale(method, box):
    stack = posed(box_px=box, snr=5, amplitude_spread=0)
    means = averaged(stack.particles, method).means
    assert correlations(means, stack.projections).min() > 0.99
    assert means.std() == pytest.approx(stack.projections.std(), rel=0.05)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("flag", ["phase_flipped", "premultiplied"])
def test_images_already_filtered_give_the_same_means(method, flag):
    stack = posed(snr=5)
    result = averaged(filtered(stack.particles, flag), method)
    assert correlations(result.means, stack.projections).min() > 0.99
    assert result.kept.mean() > 0.95


def test_one_defocus_is_regularised_at_its_zeros():
    stack = simulated(100, 64, defoci_angstrom=[20_000])
    errors = [
        (averaged(stack.particles, exact=exact).means - stack.projections).std()
        for exact in (False, True)
    ]
    assert errors[0] < 0.2 * stack.projections.std() < errors[1] / 5


def test_a_half_with_little_weight_still_measures_the_noise():
    particles = simulated(20, 64).particles
    first, *seconds = (
        weighted_sums(particles[rows], np.full((1, 10), weight))[0]
        for rows, weight in ((slice(10), 1), (slice(10, 20), 1), (slice(10, 20), 1e-4))
    )
    even, uneven = (np.median(wiener_term(first, second)) for second in seconds)
    assert uneven == pytest.approx(even, rel=0.7)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(12))
def test_any_small_job_gives_finite_results(method, seed):
    rng = np.random.default_rng(seed)
    count, box = rng.integers(1, 12), rng.choice([2, 3, 5, 8, 17])
    images = rng.standard_normal((count, box, box)) * (rng.random((count, 1, 1)) > 0.25)
    particles = Particles.of(
        images,
        classes=rng.integers(0, 4, count),
        psi_deg=rng.uniform(0, 360, count),
        origin_px=rng.uniform(-box, box, (count, 2)) * (seed % 3),
        ctfs=Ctfs.of(rng.uniform(0, 3e4, count), amplitude_contrast=0) if seed % 2 else None,
        pixel_size_angstrom=2.0,
    )
    result = averaged(particles, method)
    assert np.isfinite(result.means).all()
    assert ((result.weights >= 0) & (result.weights <= 1)).all()
    json.dumps(report_of(result).model_dump(), allow_nan=False)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [1, 2])
def test_a_class_of_one_or_two_keeps_them(method, count):
    stack = simulated(count, snr=2)
    result = averaged(stack.particles, method)
    assert result.kept.all()
    assert correlations(result.means, stack.projections).min() > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("method", ["w-estimator", "mixture"])
def test_a_class_of_100_000(method):
    stack = simulated(100_000, 32, snr=0.1, outlier_fraction=0.2)
    result = averaged(stack.particles, method)
    assert result.classes[0].converged
    assert result.kept[stack.is_inlier].mean() > 0.95
    assert correlations(result.means, stack.projections).min() > 0.99


def test_a_class_past_the_memory_budget_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setenv("CRYOBAKE_THREADS", "1")
    images = np.tile(simulated(200, 64, outlier_fraction=0.3).particles.load(), (15, 1, 1))
    particles = read_particles(write_stack(tmp_path / "large.mrcs", images))
    expected = average(particles)
    monkeypatch.setattr(members, "MEMORY_BYTES", 2**20)
    tracemalloc.start()
    result = average(particles)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < images.nbytes / 4
    np.testing.assert_array_equal(result.means, expected.means)


def test_threads_and_parts_do_not_change_the_result(tmp_path, monkeypatch):
    particles = posed(views=4, outlier_fraction=0.2).particles
    monkeypatch.setenv("CRYOBAKE_THREADS", "1")
    whole = average(particles)
    monkeypatch.setenv("CRYOBAKE_THREADS", "3")
    for name, classes in (("a", [4, 2]), ("b", [1, 3])):
        save_part(average(particles, classes=classes), tmp_path / name)
    merged = merge_parts(particles, whole.options, tmp_path.iterdir())
    np.testing.assert_array_equal(merged.means, whole.means)
    assert report_of(merged) == report_of(whole)


@pytest.mark.parametrize("method", METHODS)
def test_halves_of_pure_noise_do_not_agree(method):
    noise = np.random.default_rng(0).standard_normal((400, 32, 32))
    result = averaged(Particles.of(noise, classes=np.arange(400) % 10), method)
    assert abs(np.mean([one.frc for one in result.classes])) < 0.03


def test_the_evidence_points_at_a_bad_micrograph():
    particles = simulated(120, defoci_angstrom=[10_000, 15_000, 20_000]).particles
    particles.images[40:80] = np.random.default_rng(1).standard_normal((40, 32, 32))
    result = averaged(particles, "mixture")
    report = report_of(result)
    (one,) = report.classes
    assert [group.kept for group in report.by_micrograph] == [40, 0, 40]
    assert [(g.name, g.kept) for g in report.by_defocus][:2] == [("1.00 µm", 40), ("1.50 µm", 0)]
    assert one.effective_particles == pytest.approx(80, abs=0.5)
    assert all(40 <= row < 80 for row in one.worst_rows)
    assert result.kept[one.best_rows].all()
    assert np.mean(one.robust.frc) > np.mean(one.plain.frc)
    assert thumbnails(particles, one.best_rows, 48).shape == (5, 48, 48)


def test_resolution_is_interpolated_at_the_first_crossing():
    assert resolution_px(np.array([1, 0.9, 0.286, 0, 0.5]), 10) == pytest.approx(10 / 3.5)
    assert resolution_px(np.ones(5), 10) == 2
    assert resolution_px(np.zeros(5), 10) is None


def test_impossible_requests_are_refused(monkeypatch):
    particles = simulated(4).particles
    with pytest.raises(InputError, match="class 7 has no particles"):
        average(particles, classes=[7])
    with pytest.raises(InputError, match="without the pixel size"):
        replace(particles, pixel_size_angstrom=None)
    monkeypatch.setenv("CRYOBAKE_MAX_CLASS_MEAN_PIXELS", "1000")
    with pytest.raises(LimitError):
        average(particles)
