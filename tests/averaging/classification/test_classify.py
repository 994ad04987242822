from dataclasses import replace

import mrcfile
import numpy as np
import polars as pl
import pytest

import cryobake as cb
from cryobake.formats.mrc import write_mrc
from tests.support.class_means import correlations, right_share, unaligned
from tests.support.particle_files import write_relion_job


@pytest.fixture(scope="module")
def small():
    return unaligned(400, views=3, seed=2)


def test_nine_in_ten_of_2000_particles_land_in_the_right_class():
    particles = unaligned(seed=7).particles
    found = cb.classify(particles, cb.ClassifyOptions(classes=10))
    assert right_share(found.classes, particles.classes) >= 0.9


def test_the_command_ignores_given_classes_and_repeats_itself(small, run, tmp_path):
    particles = small.particles
    blind = replace(particles, classes=0 * particles.classes + 1, psi_deg=0 * particles.psi_deg)
    star = write_relion_job(tmp_path, blind)
    for name in ("first", "again"):
        run("classify", star, "--classes", 3, "--diameter", 200, "-o", tmp_path / name)
    first, again = (pl.read_csv(tmp_path / name / "weights.csv") for name in ("first", "again"))
    assert first.equals(again)
    assert right_share(first["class"].to_numpy(), particles.classes) > 0.95
    run("average", tmp_path / "first/kept.star", "-o", tmp_path / "later")
    means = (mrcfile.read(tmp_path / name / "means.mrcs") for name in ("first", "later"))
    assert correlations(*means).min() > 0.98


def test_given_references_fix_each_class_and_its_pose(small, tmp_path):
    write_mrc(tmp_path / "views.mrcs", np.float32(small.projections), 4.0)
    found = cb.classify(small.particles, references=tmp_path / "views.mrcs")
    assert np.mean(found.classes == small.particles.classes) > 0.95
    assert correlations(cb.average(found).means, small.projections, cutoff_per_px=0.15).min() > 0.95


def test_blank_images_and_more_classes_than_particles_do_no_harm(small):
    images = small.particles.load(slice(0, 6))
    images[0], images[1, 3, 3] = 0, np.nan
    result = cb.average(cb.classify(cb.Particles.of(images), cb.ClassifyOptions(classes=20)))
    assert np.isfinite(result.means).all()
    assert result.weights[:2].tolist() == [0, 0]


def test_a_diameter_that_cannot_be_right_is_refused(small):
    with pytest.raises(cb.InputError, match="fit in the box"):
        cb.classify(small.particles, cb.ClassifyOptions(diameter_angstrom=5000))
