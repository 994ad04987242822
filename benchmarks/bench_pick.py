"""`cryobake pick` against `relion_autopick`, on simulated micrographs of 4096²."""

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

import cryobake as cb
from benchmarks.harness import CRYOBAKE, measure, report
from cryobake.formats.mrc import write_mrc
from cryobake.formats.star import write_star
from tests.support.specimens import Specimen, beads, f1

SPECIMEN = Specimen(side_px=4096, diameter_px=128, snr=12)
PIXEL_ANGSTROM = SPECIMEN.diameter_angstrom / SPECIMEN.diameter_px
TEMPLATE_PICKERS = (
    "roseman",
    "sigworth",
    "penczek",
    "ludtke",
    "bern",
    "volkmann",
    "hall",
    "mallick",
)
RELION = f"--i mics.star --pickname autopick --shrink 0 --lowpass 20 --angpix {PIXEL_ANGSTROM}"


def write_inputs(folder):
    paths, truth = SPECIMEN.write(folder / "mics", 24)
    optics = {"rlnOpticsGroup": 1, "rlnOpticsGroupName": "simulated", "rlnVoltage": 300}
    optics |= {"rlnMicrographPixelSize": PIXEL_ANGSTROM, "rlnSphericalAberration": 2.7}
    rows = {"rlnMicrographName": [f"mics/{name}.mrc" for name in paths], "rlnOpticsGroup": 1}
    blocks = {"optics": pl.DataFrame(optics), "micrographs": pl.DataFrame(rows)}
    write_star(folder / "mics.star", blocks)
    views = [turn.apply(beads(SPECIMEN.kind))[:, :2] for turn in Rotation.random(8, rng=0)]
    images = [
        gaussian_filter(np.histogram2d(*xy.T, 192, [(-0.75, 0.75)] * 2)[0], 3) for xy in views
    ]
    on_grey_scale = np.float32(0.1 * np.array(images) / np.max(images))  # which RELION relies on
    write_mrc(folder / "templates.mrcs", on_grey_scale, PIXEL_ANGSTROM)
    return truth


def best_f1(truth, path):
    """Return F1 as picked, and at the best threshold."""
    sets = cb.align_names({"truth": truth, "test": cb.read_picks(path).picks})
    curve = cb.score_set(*sets.values(), cb.CompareOptions(radius_px=64)).curve
    return f"{f1(*sets.values(), 64):.2f} ({curve.best_f1:.2f})"


def run(scratch):
    truth = write_inputs(scratch)

    def relion(name, flags):
        cost = measure("relion_autopick", *f"{RELION} --odir {name}/ {flags}".split(), cwd=scratch)
        return cost, best_f1(truth, scratch / name / "mics")

    def row(method, peer_name, peer, *flags, threads=1):
        flags = "mics", "--diameter", 128, "--method", method, "-o", "picks.tsv", *flags
        ours = measure(CRYOBAKE, "pick", *flags, cwd=scratch, threads=threads)
        check = (
            f"F1 (at the best threshold) {best_f1(truth, scratch / 'picks.tsv')} against {peer[1]}"
        )
        work = f"`pick --method {method}`, 24 × 4096²" + (", two cores" if threads > 1 else "")
        report(work, ours, peer_name, peer[0], check)

    blobs = relion("log", "--LoG --LoG_diam_min 120 --LoG_diam_max 190")
    row("auto", "RELION's LoG", blobs)
    row("auto", "RELION's LoG", blobs, threads=2)
    row("log", "RELION's LoG", blobs)
    flags = "--ref templates.mrcs --invert --ang 5 --particle_diameter 200 --min_distance 110"
    templates = relion("ref", f"{flags} --threshold 0.05 --max_stddev_noise -1")
    for method in TEMPLATE_PICKERS:
        references = "--references", "templates.mrcs", "--reference-scale", 1
        row(method, "RELION, the same 8 templates", templates, *references)
