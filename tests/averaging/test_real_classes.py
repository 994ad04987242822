"""A real RELION 5 classification."""

from dataclasses import replace

import mrcfile
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cryobake import read_particles
from tests.support.class_means import averaged, correlations

JOB = "relion-class2d/Class2D/job010"


@pytest.fixture(scope="module")
def particles(data):
    return read_particles(data / JOB / "run_it025_data.star")


def largest(particles, count):
    members = particles.members()
    return sorted(members, key=lambda number: -len(members[number]))[:count]


@pytest.mark.parametrize("method", ["w-estimator", "mixture"])
def test_the_command_gives_relions_own_means(run, data, particles, tmp_path, method):
    run("average", data / JOB / "run_it025_data.star", "-o", tmp_path, "--method", method)
    means, numbers = mrcfile.read(tmp_path / "means.mrcs"), largest(particles, 8)
    assert means.shape == (46, 64, 64)
    assert np.isfinite(means).all()
    ours = means[np.searchsorted(list(particles.members()), numbers)]
    theirs = mrcfile.read(data / JOB / "run_it025_classes.mrcs")[np.array(numbers) - 1]
    assert correlations(ours, theirs, 26 / 64, cutoff_per_px=3.54 / 20).min() >= 0.97


def test_the_project_folder_stands_for_its_classification(data, particles):
    assert read_particles(data / "relion-class2d").source.path == particles.source.path
    assert not particles.ctfs.phase_flipped.any()


def test_mixture_finds_particles_turned_by_a_wrong_angle(particles):
    rng, areas = np.random.default_rng(0), []
    for number in largest(particles, 6):
        one = particles[particles.classes == number]
        wrong = rng.permutation(len(one)) < 0.3 * len(one)
        one = replace(one, psi_deg=one.psi_deg + wrong * rng.uniform(30, 330, len(one)))
        methods = ("mixture", "w-estimator")
        areas.append([roc_auc_score(~wrong, averaged(one, name).weights) for name in methods])
    mixture, w_estimator = np.transpose(areas)
    assert mixture.min() >= 0.95
    assert mixture.mean() > w_estimator.mean()
