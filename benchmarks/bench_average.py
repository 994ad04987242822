"""`cryobake average` against RELION's plain CTF-corrected means, on simulated particles."""

import mrcfile
import numpy as np
import polars as pl

from benchmarks.harness import CRYOBAKE, Cost, measure, report
from cryobake.averaging.fourier import low_pass, radii_px
from cryobake.formats.mrc import write_mrc
from cryobake.formats.star import write_star
from cryobake.simulation.particles import Design, Specimen, simulate_particles
from tests.support.particle_files import optics_table, particle_table

CLASSES = 20
PER_STACK = 1_000


def write_job(folder, count, box_px, distinct):
    """Write a classification of `count` particles, of which the first `distinct` are repeated."""
    folder.mkdir()
    specimen = Specimen.phantom(box_px, CLASSES)
    design = Design(
        PER_STACK,
        pixel_size_angstrom=256 / box_px,
        snr=0.05 * (128 / box_px) ** 2,
        outlier_fraction=0.2,
        astigmatism_angstrom=500,
        turned=True,
        max_shift_px=box_px / 25,
    )
    tables = []
    for seed in range(distinct // PER_STACK):
        particles = simulate_particles(specimen, design, seed).particles
        write_mrc(folder / f"{seed}.mrcs", particles.images, design.pixel_size_angstrom)
        tables.append(particle_table(particles, f"{seed}.mrcs"))
    optics, table = optics_table(particles), pl.concat(tables * (count // distinct))
    write_star(folder / "data.star", {"optics": optics, "particles": table})
    return optics, table


def relion_means(folder, optics, table):
    cost, means = Cost(0, 0, 0), []
    for number in range(1, CLASSES + 1):
        members = table.filter(pl.col("rlnClassNumber") == number)
        write_star(folder / "class.star", {"optics": optics, "particles": members})
        flags = "--i class.star --o class.mrc --refdim 2 --ctf --skip_gridding"
        cost += measure("relion_reconstruct", *flags.split(), cwd=folder)
        means.append(mrcfile.read(folder / "class.mrc").squeeze())
    return cost, np.stack(means)


def least_correlation(ours, theirs):
    inside = radii_px(ours.shape[-1]) < 0.4 * ours.shape[-1]
    pairs = zip(low_pass(ours, 0.1), low_pass(theirs, 0.1), strict=True)
    return min(np.corrcoef(one[inside], other[inside])[0, 1] for one, other in pairs)


def average(folder, *flags, threads=1):
    return measure(
        CRYOBAKE, "average", "data.star", "-o", "out", *flags, cwd=folder, threads=threads
    )


def run(scratch):
    usual, large = scratch / "usual", scratch / "large"
    peer, theirs = relion_means(usual, *write_job(usual, 10_000, 128, 10_000))
    average(usual)  # RELION has had the stacks from the page cache too
    costs = {}
    for method in ("w-estimator", "mixture"):
        costs[method] = average(usual, "--method", method)
        agreement = least_correlation(mrcfile.read(usual / "out/plain_means.mrcs"), theirs)
        assert agreement > 0.98, agreement
        work = f"`average --method {method}`, 10,000 × 128², 20 classes"
        check = f"plain means correlate at {agreement:.4f} or more"
        report(work, costs[method], "relion_reconstruct", peer, check)

    write_job(large, 100_000, 256, 10_000)
    one = average(large)
    per_pixel = one.cpu_s / costs["w-estimator"].cpu_s / 40
    check = f"{per_pixel:.2f} of the first row's cost per pixel"
    report("`average`, 100,000 × 256² (10,000 images, ten times each)", one, check=check)
    means = (large / "out/means.mrcs").read_bytes()
    two = average(large, threads=2)
    assert (large / "out/means.mrcs").read_bytes() == means
    check = f"{one.wall_s / two.wall_s:.2f}× in wall time; the same means"
    report("the same on two cores", two, check=check)
