"""Comparing and merging pick sets, against Topaz's `precision_recall_curve`.

Topaz is run by the Python that TOPAZ_PYTHON names, or else by this one. It needs no PyTorch here:
`pip install --no-deps topaz-em`, then `pip install future pandas pillow scipy`.
"""

import json
import os
import subprocess
import sys

import numpy as np

from benchmarks.harness import CRYOBAKE, Cost, measure, report
from cryobake.formats.exports import write_picks
from cryobake.picks import PickSet

TOPAZ = (
    os.environ.get("TOPAZ_PYTHON", sys.executable),
    "-m",
    "topaz.commands.precision_recall_curve",
)
RADIUS_PX, SIDE_PX, PICKS_EACH = 50, 4096, 300


def write_sets(folder, count, micrographs):
    """Write simulated pickers' scored sets: four picks in five are near a particle."""
    rng = np.random.default_rng(0)
    grid = np.mgrid[100:SIDE_PX:170, 100:SIDE_PX:170].reshape(2, -1).T
    sites = np.argsort(rng.random((micrographs, len(grid))), axis=1)[:, :PICKS_EACH].ravel()
    particles = grid[sites] + rng.uniform(-35, 35, (len(sites), 2))
    names, index = [f"mic_{i:05}" for i in range(micrographs)], np.arange(len(sites)) // PICKS_EACH
    files = [folder / f"set{i}_of{count}.tsv" for i in range(count)]
    for file in files:
        xy, junk = particles + rng.normal(0, 8, particles.shape), rng.random(len(sites)) < 0.2
        xy[junk] = rng.uniform(0, SIDE_PX, (junk.sum(), 2))
        score = rng.normal(2.0 * ~junk).round(4)
        write_picks(PickSet.from_rows(names, index, xy.round(), score), file)
    return files


def cryobake(*arguments, threads=1):
    return measure(CRYOBAKE, *arguments, "--radius", RADIUS_PX, threads=threads)


def topaz(truth, test):
    """Return Topaz's cost on one pair, or None if it is not installed."""
    if subprocess.run([*TOPAZ, "--help"], capture_output=True).returncode:
        return None
    return measure(*TOPAZ, "--targets", truth, "--predicted", test, "-r", RADIUS_PX)


def agreement(ours, peer):
    """Compare the first pair's recall. Topaz matches for the least distance, not the most pairs."""
    if peer is None:
        return "Topaz is not installed"
    recall = json.loads(ours.stdout)["pairs"][0]["recall"]
    theirs = float(peer.stdout.splitlines()[-1].split("\t")[2])
    if abs(recall - theirs) > 0.002:
        raise AssertionError(f"a recall of {recall} against Topaz's {theirs}")
    return f"recall {recall:.4f} against {theirs:.4f}"


def run(scratch):
    pair, work = write_sets(scratch, 2, 3000), "`compare`, 2 sets of 3,000 × 300 picks"
    peer, ours = topaz(*pair), cryobake("compare", *pair, "--json")
    report(work, ours, "Topaz", peer, agreement(ours, peer))
    ours = cryobake("compare", *pair, "--json", "--reference", pair[0].stem)
    report(f"{work}, with curve, sweep and intervals", ours, "Topaz", peer, agreement(ours, peer))

    sets, work = write_sets(scratch, 12, 3334), "`compare`, 12 sets of 1M picks"
    one, ours = topaz(*sets[:2]), cryobake("compare", *sets, "--json")
    peer = one and Cost(66 * one.cpu_s, 66 * one.wall_s, one.peak_mb)
    report(work, ours, "Topaz, one pair's time × 66", peer, agreement(ours, one))
    report(f"{work}, on two cores", cryobake("compare", *sets, "--json", threads=2))
    report(f"{work}, ranked with no truth", cryobake("compare", *sets, "--table", "leaderboard"))
    merged = cryobake("consensus", *sets[:3], "-o", scratch / "merged.star")
    report("`consensus`, 3 sets of 1M picks", merged)
