import shutil

import numpy as np
import pytest

from cryobake import InputError, ParticleOptions, average, read_particles, write_class_means
from cryobake.averaging.reading import missing_files
from cryobake.formats.particles import cryosparc, relion
from tests.support.class_means import correlations, posed
from tests.support.particle_files import write_cryosparc_job, write_stack


@pytest.fixture(scope="module")
def stack():
    return posed(outlier_fraction=0.2, snr=2)


def test_2d_classes_are_averaged_and_handed_back_whole(tmp_path, stack):
    file = write_cryosparc_job(tmp_path, stack.particles)
    particles = read_particles(file)
    assert particles.notes[0].startswith("Poses and shifts are read as pyem reads them")
    np.testing.assert_allclose(particles.origin_px, stack.particles.origin_px, atol=1e-5)
    np.testing.assert_array_equal(particles.micrographs, stack.particles.micrographs)
    assert read_particles(tmp_path).source.path == file

    result = average(particles)
    assert correlations(result.means, stack.projections).min() > 0.98
    write_class_means(result, tmp_path / "out")
    given = np.load(file)
    for name, chosen in (("kept", result.kept), ("rejected", ~result.kept)):
        back = np.load(tmp_path / f"out/{name}.cs")
        assert set(back.dtype.names) == {*given.dtype.names, "location/micrograph_path"}
        for field in given.dtype.names:
            assert back[field].dtype == given[field].dtype
            np.testing.assert_array_equal(back[field], given[field][chosen])


def test_a_bad_value_is_named(tmp_path, stack):
    file = write_cryosparc_job(tmp_path, stack.particles)
    records = np.load(file)
    records["alignments2D/pose"][6] = np.nan
    with file.open("wb") as stream:
        np.save(stream, records)
    with pytest.raises(InputError, match="particle 7: alignments2D/pose is not finite"):
        read_particles(file)


def test_a_real_refinement_reads_as_pyems_star_of_it_does(data, tmp_path):
    for file in (data / "formats/cryosparc").iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    cs, star = (tmp_path / f"cryosparc_P2_J744_005_particles{end}" for end in (".cs", "_pyem.star"))
    names = cryosparc.image_names(cs)
    assert len(missing_files(cs)) == len(names.stacks)
    for index, name in enumerate(names.stacks):  # the images were not published
        count = names.slices[names.stack == index].max() + 1
        write_stack(tmp_path / name, np.zeros((count, 2, 2), np.int8))
    ours, theirs = cryosparc.read(cs, ParticleOptions()), relion.read(star, ParticleOptions())
    assert np.mean(ours.classes == theirs.classes) > 0.999
    assert np.quantile(np.abs((ours.psi_deg - theirs.psi_deg + 180) % 360 - 180), 0.99) < 0.01
    np.testing.assert_allclose(ours.origin_px, theirs.origin_px, atol=0.01)
    np.testing.assert_allclose(ours.ctfs.at(0.03, 0.05), theirs.ctfs.at(0.03, 0.05), atol=1e-3)
