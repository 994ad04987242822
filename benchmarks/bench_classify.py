"""`cryobake classify` against ten iterations of `relion_refine`; extraction and the audit."""

import polars as pl

from benchmarks.harness import CRYOBAKE, measure, report
from cryobake.formats.exports import write_picks
from cryobake.formats.star import read_star
from tests.support.audits import with_junk
from tests.support.class_means import right_share, unaligned
from tests.support.particle_files import write_relion_job
from tests.support.specimens import Specimen

REFINE = (
    "--o relion/run --K 10 --iter 10 --ctf --tau2_fudge 2 --particle_diameter 200 "
    "--zero_mask --oversampling 1 --psi_step 12 --offset_range 5 --offset_step 2 --norm --scale "
    "--flatten_solvent --dont_check_norm --pool 30 --random_seed 1 --j 1"
)
UNKNOWN = "^rln(ClassNumber|Angle.*|Origin.*)$"


def classify(folder, count):
    folder.mkdir()
    particles = unaligned(count, seed=11).particles
    star = write_relion_job(folder, particles, lambda table: table.select(pl.exclude(UNKNOWN)))
    flags = "--classes", 10, "--diameter", 200, "-o", "out"
    cost = measure(CRYOBAKE, "classify", star, *flags, cwd=folder)
    found = pl.read_csv(folder / "out/weights.csv")["class"].to_numpy()
    return star, particles.classes, cost, f"{right_share(found, particles.classes):.1%} right"


def run(scratch):
    star, true, ours, check = classify(scratch / "usual", 2000)
    (scratch / "usual/relion").mkdir()
    peer = measure("relion_refine", "--i", star, *REFINE.split(), cwd=scratch / "usual")
    rows = read_star(scratch / "usual/relion/run_it010_data.star")["particles"]
    rows = rows.sort(pl.col("rlnImageName").str.extract(r"(\d+)@").cast(int))
    theirs = right_share(rows["rlnClassNumber"].cast(int).to_numpy(), true)
    work = "`classify`, {:,} × 64², 10 classes".format
    report(work(2000), ours, "relion_refine, 10 iterations", peer, f"{check} against {theirs:.1%}")
    _, _, ours, check = classify(scratch / "large", 20_000)
    report(work(20_000), ours, check=check)

    specimen = Specimen(side_px=1024, diameter_px=48)
    for count in (20, 200):
        _, truth = specimen.write(folder := scratch / f"mics{count}", count)
        for seed, name in enumerate(("a.tsv", "b.tsv")):
            write_picks(with_junk(truth, specimen, 0.2, seed), scratch / name)
        common, size = (
            ("-m", folder, "--diameter", 48),
            f"{len(truth):,} particles, {count} × 1024²",
        )
        for command in (
            "extract a.tsv -o cut",
            "audit a.tsv b.tsv -o audit",
            "clean a.tsv b.tsv -o c.tsv",
        ):
            cost = measure(CRYOBAKE, *command.split(), *common, cwd=scratch)
            report(f"`{command.split()[0]}`, {size}", cost)
