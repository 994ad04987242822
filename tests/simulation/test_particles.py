import numpy as np
import pytest

from cryobake.simulation import phantoms
from cryobake.simulation.particles import apply_ctfs
from tests.support.class_means import correlations, simulated


@pytest.mark.parametrize("box", [24, 25])
def test_a_projection_along_z_is_the_maps_sum(box):
    volume = phantoms.solid_particle(box)
    view, total = phantoms.project(volume, np.zeros((1, 3))), volume.sum(axis=0)[None]
    assert correlations(view, total, radius=1)[0] > 0.999
    assert view.sum() == pytest.approx(total.sum(), rel=0.05)


def test_the_snr_and_the_noise_are_as_designed():
    stack = simulated(200, snr=0.2, amplitude_spread=0)
    particles = stack.particles
    signal = apply_ctfs(stack.projections, particles.ctfs, particles.pixel_size_angstrom)
    assert signal.var() == pytest.approx(0.2, rel=0.03)
    assert (particles.images - signal).var() == pytest.approx(1, rel=0.01)


def test_each_defocus_group_has_its_even_share_of_each_outlier():
    stack = simulated(100, outlier_fraction=0.4, defoci_angstrom=[1e4, 2e4])
    for group in stack.kinds.reshape(2, 50):
        assert np.bincount(group).tolist() == [30, 4, 4, 4, 4, 4]


def test_a_seed_repeats_its_stack():
    first, again, other = (simulated(seed=seed).particles.images for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
