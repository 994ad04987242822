"""RELION makes the particles, and reads what is handed back."""

import subprocess
from dataclasses import replace

import mrcfile
import numpy as np
import polars as pl
import pytest
import starfile

from cryobake import Ctfs, ParticleOptions, average, read_particles, write_class_means
from cryobake.averaging.orientations import spread_angles
from cryobake.formats.star import write_star
from cryobake.simulation import phantoms
from tests.support import needs
from tests.support.class_means import METHODS, averaged, correlations, posed, simulated
from tests.support.particle_files import (
    optics_table,
    particle_table,
    write_relion_job,
    write_stack,
)

BOX, PIXEL_SIZE, COUNT = 64, 3.0, 180
VIEWS = spread_angles(3, hemisphere=True)


def relion(folder, command):
    program, *flags = command.split()
    subprocess.run([needs.program(program), *flags], cwd=folder, check=True, capture_output=True)


def project(folder, name, particles, angles_deg, flags=""):
    table = particle_table(particles, f"{name}.mrcs").with_columns(
        rlnAngleRot=angles_deg[:, 0], rlnAngleTilt=angles_deg[:, 1]
    )
    write_star(folder / "in.star", {"optics": optics_table(particles), "particles": table})
    relion(folder, f"relion_project --i map.mrc --ang in.star --o {name} --angpix 3 {flags}")
    return table


@pytest.fixture(scope="module")
def projected(tmp_path_factory):
    """A folder with RELION's particles, their true parameters, and RELION's clean views."""
    folder, rng = tmp_path_factory.mktemp("relion"), np.random.default_rng(0)
    write_stack(folder / "map.mrc", phantoms.solid_particle(BOX), PIXEL_SIZE)
    blank = simulated(COUNT, BOX, 3, pixel_size_angstrom=PIXEL_SIZE).particles
    project(folder, "clean", blank[:3], VIEWS)
    defocus = rng.uniform(10_000, 20_000, COUNT)
    ctfs = Ctfs.of(
        defocus + 6000,
        defocus_v_angstrom=defocus - 6000,
        angle_deg=rng.uniform(0, 180, COUNT),
        phase_shift_deg=rng.uniform(0, 60, COUNT),
        b_factor=rng.uniform(0, 200, COUNT),
        scale=rng.uniform(0.7, 1.3, COUNT),
        voltage_kv=200,
    )
    poses = {"psi_deg": rng.uniform(-180, 180, COUNT), "origin_px": rng.uniform(-4, 4, (COUNT, 2))}
    truth = replace(blank, ctfs=ctfs, **poses)
    table = project(folder, "raw", truth, VIEWS[truth.classes - 1], "--ctf")
    table = table.with_columns(rlnAngleRot=0.0, rlnAngleTilt=0.0)
    write_star(folder / "class2d.star", {"optics": optics_table(truth), "particles": table})
    return folder, truth, mrcfile.read(folder / "clean.mrcs")


@pytest.mark.parametrize("method", METHODS)
def test_means_match_the_clean_projections(projected, method):
    folder, _, clean = projected
    means = averaged(read_particles(folder / "class2d.star"), method).means
    assert correlations(means, clean, radius=1).min() >= 0.995


def with_ctfs(particles, **changes):
    return replace(particles, ctfs=replace(particles.ctfs, **changes))


MISTAKES = {
    "psi": lambda p: replace(p, psi_deg=-p.psi_deg),
    "x": lambda p: replace(p, origin_px=p.origin_px * [-1, 1]),
    "y": lambda p: replace(p, origin_px=p.origin_px * [1, -1]),
    "astigmatism angle": lambda p: with_ctfs(p, angle_deg=-p.ctfs.angle_deg),
    "astigmatism turned back": lambda p: with_ctfs(p, angle_deg=p.ctfs.angle_deg - 2 * p.psi_deg),
    "astigmatism not turned": lambda p: with_ctfs(p, angle_deg=p.ctfs.angle_deg - p.psi_deg),
    "U - V": lambda p: with_ctfs(p, angle_deg=p.ctfs.angle_deg + 90),
    "defocus": lambda p: with_ctfs(
        p,
        defocus_u_angstrom=-p.ctfs.defocus_u_angstrom,
        defocus_v_angstrom=-p.ctfs.defocus_v_angstrom,
    ),
    "phase shift": lambda p: with_ctfs(p, phase_shift_deg=-p.ctfs.phase_shift_deg),
    "CTF": lambda p: with_ctfs(p, scale=-p.ctfs.scale),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_any_one_wrong_sign_fails_that_check(projected, mistake):
    folder, _, clean = projected
    means = average(MISTAKES[mistake](read_particles(folder / "class2d.star"))).means
    assert correlations(means, clean, radius=1).min() < 0.995


def test_the_ctf_equals_relions(projected):
    """This settles the signs too slight to show in a mean: Cs, amplitude contrast and B."""
    folder, truth, _ = projected
    project(folder, "free", truth[:5], VIEWS[truth.classes[:5] - 1])
    free, raw = (np.fft.rfft2(mrcfile.read(folder / f"{n}.mrcs")[:5]) for n in ("free", "raw"))
    ours = free * truth.ctfs[:5].on_grid((BOX, BOX), PIXEL_SIZE)
    assert np.abs(ours - raw)[:, : BOX // 2, :-1].max() < 1e-4 * np.abs(raw).max()


def test_the_simulators_projections_equal_relions(projected):
    ours = phantoms.project(phantoms.solid_particle(BOX), VIEWS)
    assert correlations(ours, projected[2]).min() > 0.999


def test_a_3d_refinement_is_grouped_by_direction(projected):
    folder, truth, _ = projected
    rng = np.random.default_rng(1)
    centres = np.array([[0, 0, 0], [0, 90, 0], [170, 45, 0]], dtype=float)
    angles = centres[truth.classes - 1] + rng.uniform(-2, 2, (COUNT, 3))
    angles[truth.classes == 1, 0] = rng.uniform(-180, 180, COUNT // 3)  # any rot, at the pole
    table = project(folder, "refined", truth, angles, "--ctf").with_columns(
        rlnClassNumber=pl.lit(1)
    )
    write_star(folder / "refine3d.star", {"optics": optics_table(truth), "particles": table})
    particles = read_particles(folder / "refine3d.star", ParticleOptions(phase_flipped=False))
    assert len(set(zip(particles.classes, truth.classes, strict=True))) == 3
    assert "into 3 classes" in particles.notes[0]
    for one in average(particles).classes:
        assert one.plain_frc[:12].min() > 0.97


@pytest.mark.parametrize("bare", [False, True])
def test_relion_reads_what_is_handed_back(tmp_path, bare):
    particles = posed(outlier_fraction=0.3).particles
    if bare:
        source = write_stack(tmp_path / "aligned.mrc", particles.load_aligned(), 4.0)
    else:
        source = write_relion_job(tmp_path, particles)
    result = averaged(read_particles(source), "mixture")
    write_class_means(result, tmp_path / "out")
    for name, chosen in (("kept", result.kept), ("rejected", ~result.kept)):
        relion(tmp_path, f"relion_stack_create --i out/{name}.star --o {name}")
        images = mrcfile.read(tmp_path / f"{name}.mrcs")
        np.testing.assert_array_equal(images, result.particles[chosen].load())
        assert len(starfile.read(tmp_path / f"{name}.star")["particles"]) == chosen.sum() > 1
