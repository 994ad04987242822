from dataclasses import fields, replace

import numpy as np
import polars as pl
import pytest
import starfile

from cryobake import InputError, ParticleOptions, average, read_particles, write_class_means
from cryobake.averaging.reading import find_particles, missing_files
from cryobake.formats.star import write_star
from tests.support.class_means import correlations, filtered, posed
from tests.support.particle_files import (
    optics_table,
    particle_table,
    write_relion_job,
    write_stack,
)

STACK = "Extract/job1/stack.mrcs"


@pytest.fixture(scope="module")
def particles():
    return posed(outlier_fraction=0.2).particles


def assert_same(found, particles):
    np.testing.assert_array_equal(found.load(), particles.load())
    np.testing.assert_array_equal(found.classes, particles.classes)
    np.testing.assert_allclose(found.psi_deg, particles.psi_deg)
    np.testing.assert_allclose(found.origin_px, particles.origin_px)
    assert found.pixel_size_angstrom == particles.pixel_size_angstrom
    for field in fields(found.ctfs):
        ours, theirs = (getattr(one.ctfs, field.name) for one in (found, particles))
        np.testing.assert_allclose(ours, theirs, err_msg=field.name)


def test_relion_31(tmp_path, particles):
    assert_same(read_particles(write_relion_job(tmp_path, particles)), particles)


def test_relion_30_has_one_table_and_shifts_in_pixels(tmp_path, particles):
    write_stack(tmp_path / "stack.mrcs", particles.load())
    table = particle_table(particles, "stack.mrcs").with_columns(
        rlnOriginX=particles.origin_px[:, 0],
        rlnOriginY=particles.origin_px[:, 1],
        rlnDetectorPixelSize=5.0,
        rlnMagnification=12_500.0,
        rlnVoltage=300.0,
        rlnSphericalAberration=2.7,
        rlnAmplitudeContrast=0.1,
    )
    old = table.drop("rlnOpticsGroup", "rlnOriginXAngst", "rlnOriginYAngst")
    write_star(tmp_path / "old.star", {"": old})
    assert_same(read_particles(tmp_path / "old.star"), particles)


def test_optics_groups_may_differ_in_everything(tmp_path):
    usual = posed(90, 48, snr=3, amplitude_spread=0)
    finer = posed(30, 64, snr=3, amplitude_spread=0, pixel_size_angstrom=3.0, seed=1).particles
    groups = [
        (usual.particles[:40], lambda images: images.astype(np.float16)),
        (usual.particles[40:60], lambda images: (images * 500 + 30_000).astype(np.uint16)),
        (usual.particles[60:70], lambda images: (images * 8).astype(np.int8)),
        (filtered(usual.particles[70:], "premultiplied"), lambda images: images),
        (finer, lambda images: (images * 100).astype(np.int16)),
    ]
    optics, tables = [], []
    for number, (group, stored) in enumerate(groups, start=3):
        write_stack(tmp_path / f"{number}.mrcs", stored(group.load()))
        optics.insert(0, optics_table(group, number))
        tables.append(particle_table(group, f"{number}.mrcs", number))
    write_star(tmp_path / "a.star", {"optics": pl.concat(optics), "particles": pl.concat(tables)})
    found = read_particles(tmp_path / "a.star")
    assert found.notes[0] == "30 images were resampled to the others' 48 px of 4 Å."
    result = average(found)
    assert result.kept.all()
    assert correlations(result.means, usual.projections).min() > 0.985


def test_the_optimiser_file_can_say_that_phases_are_flipped(tmp_path, particles):
    star = write_relion_job(tmp_path, particles[:2])
    optimiser = star.with_name("run_it025_optimiser.star")
    optimiser.write_text("data_optimiser_general\n\n_rlnCtfDataArePhaseFlipped 1\n")
    assert read_particles(star).ctfs.phase_flipped.all()
    assert not read_particles(star, ParticleOptions(phase_flipped=False)).ctfs.phase_flipped.any()


def test_every_cell_is_handed_back(tmp_path, particles):
    extra = {"rlnOwnLabel": pl.lit("two words"), "rlnUid": pl.int_range(80) + 2**62}
    star = write_relion_job(tmp_path, particles, lambda table: table.with_columns(**extra))
    result = average(read_particles(star))
    write_class_means(result, tmp_path / "out")
    given = starfile.read(star)
    for name, chosen in (("kept", result.kept), ("rejected", ~result.kept)):
        back = starfile.read(tmp_path / f"out/{name}.star")
        assert back["optics"].equals(given["optics"])
        assert back["particles"].equals(given["particles"][chosen].reset_index(drop=True))
    write_class_means(average(read_particles(tmp_path / "out/kept.star")), tmp_path / "out")
    assert len(pl.read_csv(tmp_path / "out/weights.csv")) == result.kept.sum()


def test_a_missing_or_truncated_stack_is_named(tmp_path, particles):
    star, stack = write_relion_job(tmp_path, particles), tmp_path / STACK
    assert missing_files(star) == []
    stack.write_bytes(stack.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"stack\.mrcs.*truncated"):
        read_particles(star)
    write_stack(stack, particles.load()[:79])
    with pytest.raises(InputError, match=r"stack\.mrcs: holds 79 images, but particle 80"):
        read_particles(star)
    stack.unlink()
    assert missing_files(star) == [STACK]
    with pytest.raises(InputError, match=f"cannot find the stack {STACK}"):
        read_particles(star)


def test_stacks_outside_the_roots_are_not_read(tmp_path, particles):
    outside = write_stack(tmp_path / "private/stack.mrcs", particles.load())
    for name in (outside, "../private/stack.mrcs"):
        names = pl.lit(f"1@{name}")
        star = write_relion_job(
            tmp_path / "upload", particles, lambda t, n=names: t.with_columns(rlnImageName=n)
        )
        assert len(read_particles(star)) == 80
        with pytest.raises(InputError, match="cannot find"):
            read_particles(star, roots=[tmp_path / "upload"])


def test_a_folder_gives_its_latest_classification(tmp_path, particles):
    star = write_relion_job(tmp_path, particles)
    star.with_name("run_it009_data.star").write_bytes(star.read_bytes())
    assert find_particles(tmp_path) == star


@pytest.mark.parametrize(
    ("label", "value", "message"),
    [
        ("rlnImageName", f"0@{STACK}", "counted from 1"),
        ("rlnAnglePsi", "nan", "rlnAnglePsi"),
        ("rlnDefocusU", "abc", "rlnDefocusU"),
        ("rlnClassNumber", 1.5, "not a class number"),
        ("rlnOpticsGroup", 9, "data_optics does not list"),
        ("rlnAmplitudeContrast", 10, "amplitude contrast is 10"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, particles, label, value, message):
    change = lambda table: table.with_columns(pl.lit(value).alias(label))  # noqa: E731
    with pytest.raises(InputError, match=rf"run_it025_data\.star.*{message}"):
        read_particles(write_relion_job(tmp_path, particles, change))


def test_without_defoci_the_means_are_said_to_be_uncorrected(tmp_path, particles):
    ctfs = replace(particles.ctfs, defocus_u_angstrom=np.zeros(80))
    found = read_particles(write_relion_job(tmp_path, replace(particles, ctfs=ctfs)))
    assert found.ctfs is None
    assert "not CTF-corrected" in found.notes[0]
